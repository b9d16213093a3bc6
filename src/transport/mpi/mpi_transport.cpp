#include "transport/mpi/mpi_transport.hpp"

#include <algorithm>

#include "common/clock.hpp"

/// Open MPI's setter, which returns the previous setting. Null with other libraries.
extern "C" [[gnu::weak]] bool opal_progress_set_yield_when_idle(bool yields);

namespace rekindle::detail {
namespace {

constexpr double failure_poll_interval_seconds = 0.001;
/// Futex wait timeout. Rank failures do not signal the futex and must be polled.
constexpr double futex_timeout_seconds = 0.005;

/// The driver spins for a shorter time than a worker, because it may share a core with a busy worker.
double get_spin_seconds(int rank) { return rank == 0 ? 100e-6 : 1e-3; }

/// With more ranks than cores, Open MPI yields inside every call that finds nothing. Its blocking calls need that, but
/// for polling it triples the context switches of a small job. Returns the previous setting.
bool set_mpi_yield(bool yields) {
  return opal_progress_set_yield_when_idle != nullptr && opal_progress_set_yield_when_idle(yields);
}

RankTree make_rank_tree(const std::vector<RankProcesses>& processes) {
  std::vector<WorkerInfo> workers;
  for (WorkerId rank = 1; rank < std::ssize(processes); ++rank) workers.push_back({rank, processes[rank].rank.host});
  return {processes[0].rank.host, workers};
}

}  // namespace

MpiTransport::MpiTransport(int rank, std::vector<RankProcesses> processes, bool is_fault_tolerant,
                           double timeout_seconds, HostNotifiers notifiers)
    : rank_(rank),
      processes_(std::move(processes)),
      is_fault_tolerant_(is_fault_tolerant),
      timeout_seconds_(timeout_seconds),
      notifiers_(std::move(notifiers)),
      channel_({[this](int sender) { return record_activity(sender); },
                [this](int sender, ControlMessage message) { handle_control_message(sender, message); },
                [this](int receiver) { notify_rank(receiver); }}),
      collectives_(rank != 0),
      heartbeats_(make_rank_tree(processes_), rank, timeout_seconds,
                  {[this](int receiver, ControlMessage message) { send_control_message(receiver, message); },
                   [this](int silent_rank) { handle_timeout(silent_rank); }}),
      peers_(processes_.size()),
      default_mpi_yield_(set_mpi_yield(false)),
      heartbeat_thread_([this] { run_heartbeat_loop(); }) {}

void MpiTransport::send(int rank, Message message, bool is_urgent) {
  std::unique_lock lock(mutex_);
  if (!is_connected_ || !peers_[rank].is_connected()) return;
  channel_.send(rank, message, is_urgent ? PointToPointChannel::urgent_message_end : PointToPointChannel::message_end);
  const FutexNotifier* const notifier = notifiers_.find(rank);
  const bool has_started_transfer = channel_.is_sending() && !is_transferring_.exchange(true);
  lock.unlock();
  if (notifier != nullptr) notifier->notify();
  // Another thread may be in a long wait, and must now poll for the transfer.
  if (has_started_transfer) notifiers_.get_own().notify();
}

void MpiTransport::notify_rank(int rank) {
  if (const FutexNotifier* const notifier = notifiers_.find(rank)) notifier->notify();
}

std::optional<TransportEvent> MpiTransport::receive() {
  const std::lock_guard lock(mutex_);
  if (auto event = channel_.pop_event()) return event;
  progress();
  return channel_.pop_event();
}

std::uint64_t MpiTransport::get_unsent_bytes(int rank) {
  const std::lock_guard lock(mutex_);
  return channel_.get_unsent_bytes(rank);
}

void MpiTransport::wait_for_event(double idle_seconds) {
  if (idle_seconds < get_spin_seconds(rank_)) return std::this_thread::yield();
  const bool is_futex_sufficient = !is_transferring_ && notifiers_.are_all_attached();
  notifiers_.get_own().wait(is_futex_sufficient ? futex_timeout_seconds : get_poll_interval_seconds(idle_seconds));
}

double MpiTransport::get_poll_interval_seconds(double idle_seconds) const {
  return is_transferring_ ? 10e-6 : std::clamp(idle_seconds / 32, 10e-6, 2e-3);
}

bool MpiTransport::progress() {
  if (!is_connected_) return false;
  // A worker that waits for another, to send or in a collective, does not throttle, so waits cannot form a cycle.
  const bool has_matched = channel_.progress(rank_ == 0 || !(is_in_collective_ || channel_.is_sending()));
  if (const double now = get_steady_seconds(); is_fault_tolerant_ && now >= next_failure_poll_time_) {
    next_failure_poll_time_ = now + failure_poll_interval_seconds;
    poll_failed_ranks();
  }
  is_transferring_.store(channel_.is_transferring(), std::memory_order_relaxed);
  return has_matched;
}

bool MpiTransport::record_activity(int rank) {
  heartbeats_.record_activity(rank);
  return peers_[rank].is_connected();
}

void MpiTransport::wait_between_polls(Lock& lock, double start_time) const {
  lock.unlock();
  if (const double idle_seconds = get_steady_seconds() - start_time; idle_seconds < get_spin_seconds(rank_)) {
    std::this_thread::yield();
  } else {
    std::this_thread::sleep_for(Seconds(get_poll_interval_seconds(idle_seconds)));
  }
  lock.lock();
}

std::optional<int> MpiTransport::wait_for_request(Lock& lock, MPI_Request& request, bool is_interruptible) {
  for (const double start_time = get_steady_seconds();; wait_between_polls(lock, start_time)) {
    int is_done = 0;
    const int code = MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    progress();
    if (code != MPI_SUCCESS || is_done != 0) return code;
    if ((is_interruptible && channel_.has_urgent_message()) || peers_[0].state != PeerState::alive) return std::nullopt;
  }
}

ExchangeResult MpiTransport::exchange(const ExchangeStreams& streams) {
  Lock lock(mutex_);
  const auto run_unlocked = [&](const std::function<void()>& function) {
    lock.unlock();
    function();
    lock.lock();
  };
  if (channel_.has_urgent_message()) return {};
  is_in_collective_ = true;
  ExchangeResult result = collectives_.exchange(
      streams, [&](MPI_Request& request) { return wait_for_request(lock, request, true); }, run_unlocked);
  is_in_collective_ = false;
  return result;
}

std::size_t MpiTransport::shrink() {
  Lock lock(mutex_);
  // The shrink blocks this rank's heartbeats and queued sends, so it starts only once all survivors have arrived.
  is_in_collective_ = true;
  const bool have_all_arrived =
      collectives_.wait_for_survivors([&](MPI_Request& request) { return wait_for_request(lock, request, false); });
  is_in_collective_ = false;
  if (!have_all_arrived) return 0;
  set_mpi_yield(default_mpi_yield_);
  const std::size_t member_count = collectives_.shrink();
  set_mpi_yield(false);
  return member_count;
}

void MpiTransport::disconnect() {
  Lock lock(mutex_);
  is_disconnecting_ = true;
  for (const double start_time = get_steady_seconds(); heartbeats_.is_needed(); progress())
    wait_between_polls(lock, start_time);
  heartbeats_.announce_disconnection();
  set_mpi_yield(default_mpi_yield_);
  for (const double deadline = get_steady_seconds() + 1; channel_.is_sending() && get_steady_seconds() < deadline;)
    progress();
  is_connected_ = false;
  heartbeat_thread_.detach();
}

}  // namespace rekindle::detail
