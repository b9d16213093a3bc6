#include "scheduler/communicator_repair.hpp"

#include <fmt/format.h>

#include <cassert>

namespace rekindle::detail {
namespace {

/// The delay between a failure and the shrink, because rank failures are correlated. It grows with each retry.
constexpr double backoff_seconds = 0.02;
constexpr int max_retry_count = 20;

}  // namespace

bool CommunicatorRepair::is_valid_transition(State from, State to) {
  switch (to) {
    case State::intact: return from == State::shrinking;
    case State::broken: return true;
    case State::halting: return from == State::broken;
    case State::backing_off: return from == State::halting;
    case State::shrinking: return from == State::backing_off;
    case State::shrink_failed: return from == State::shrinking || from == State::shrink_failed;
  }
  return false;
}

void CommunicatorRepair::set_state(State state) {
  assert(is_valid_transition(state_, state));
  assert(state == State::shrink_failed || unacknowledged_workers_.empty());
  state_ = state;
}

void CommunicatorRepair::broadcast_command(const Command& command) {
  unacknowledged_workers_ = {workers_.get_members().begin(), workers_.get_members().end()};
  commands_.push_back({command, workers_.get_member_set()});
}

void CommunicatorRepair::halt_workers() {
  if (workers_.get_members().empty()) return;
  set_state(State::halting);
  broadcast_command(command::Halt{++epoch_});
}

void CommunicatorRepair::on_ack(WorkerId worker, const reply::Ack& ack, bool is_exchange_pending, double now) {
  if (ack.epoch != epoch_) return;
  assert(unacknowledged_workers_.contains(worker));
  if (state_ == State::shrinking && ack.member_count != workers_.get_members().size()) set_state(State::shrink_failed);
  if (unacknowledged_workers_.erase(worker) == 0 || !unacknowledged_workers_.empty()) return;

  if (state_ == State::halting) {
    set_state(is_exchange_pending ? State::backing_off : State::broken);
    on_tick(now);
  } else if (state_ == State::shrinking) {
    set_state(State::intact);
    events_.emplace_back(event::CommunicatorRepaired{});
  } else {
    assert(state_ == State::shrink_failed);
    retry_or_fail();
  }
}

void CommunicatorRepair::on_tick(double now) {
  if (state_ != State::backing_off || now < last_failure_time_ + backoff_seconds * (1 + retry_count_)) return;
  set_state(State::shrinking);
  broadcast_command(command::Shrink{++epoch_});
}

void CommunicatorRepair::on_worker_lost(WorkerId worker, double now) {
  last_failure_time_ = now;
  reset_retries();
  unacknowledged_workers_.erase(worker);
  if (unacknowledged_workers_.empty()) {
    set_state(State::broken);
  } else if (state_ == State::shrinking) {
    set_state(State::shrink_failed);
  }
}

void CommunicatorRepair::on_exchange_interrupted(double now) {
  assert(is_intact());
  last_failure_time_ = now;
  retry_or_fail();
}

void CommunicatorRepair::record_transport_error(WorkerId worker, const std::string& error) {
  if (transport_error_.empty()) transport_error_ = fmt::format("rank {} reported: {}", worker, error);
}

void CommunicatorRepair::retry_or_fail() {
  set_state(State::broken);
  if (++retry_count_ <= max_retry_count) return halt_workers();
  failure_ =
      Failure{.message = fmt::format(
                  "MPI failed to exchange data in {} consecutive attempts, although no rank has died", retry_count_),
              .restartable = true};
  if (!transport_error_.empty()) failure_->message += "; " + std::exchange(transport_error_, {});
}

void CommunicatorRepair::reset_retries() {
  retry_count_ = 0;
  transport_error_.clear();
}

}  // namespace rekindle::detail
