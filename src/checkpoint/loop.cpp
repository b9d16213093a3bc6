#include "checkpoint/durable_loop.hpp"
#include "common/log.hpp"
#include "driver/driver.hpp"

namespace rekindle::detail {

using checkpoint::Session;

Loop::Loop(DriverPtr driver_slot, const std::string& name, const char* state_type, CallSite site,
           std::function<void(StateArchive&)> state)
    : driver_(std::move(driver_slot)) {
  static std::atomic<LoopId> last_id = 0;
  const DriverLock driver(driver_);
  if (current_loop != 0) return;
  id_ = ++last_id;
  current_loop = id_;
  driver->nodes().accumulators().open_loop(id_);
  Session& session = *driver->checkpoint_session;
  ignores_stop_requests_ = session.get_options().checkpoint_dir.empty();
  if (ignores_stop_requests_) return;
  try {
    checkpoint::LoopState loop_state(session, name, state_type, site, std::move(state));
    const auto directory =
        session.claim_loop_directory(name, loop_state.get_initial_digest() ^ loop_state.get_initial_lineage());
    if (!directory) return;
    durable_ = std::make_unique<Durable>(session, name, std::move(loop_state), *directory, site);
    progress_ = durable_->resume();
  } catch (...) {
    close();
    throw;
  }
}

Loop::~Loop() { close(); }

void Loop::close() {
  if (id_ == 0) return;
  const DriverLock driver(driver_);
  durable_.reset();
  driver->checkpoint_session->on_loop_ended(id_);
  driver->nodes().accumulators().close_loop(id_);
  current_loop = 0;
}

void Loop::end_iteration(bool should_continue) {
  progress_ = {progress_.iteration + 1, !should_continue};
  if (durable_) {
    const DriverLock driver(driver_);
    durable_->end_iteration(progress_);
  } else if (ignores_stop_requests_ && should_continue && checkpoint::take_stop_request()) {
    log::warning("ignoring SIGUSR1: no --checkpoint-dir is set");
  }
}

}  // namespace rekindle::detail
