// The part of `MpiTransport` that detects dead and unresponsive ranks.
#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <csignal>

#include "common/clock.hpp"
#include "common/log.hpp"
#include "transport/mpi/mpi_transport.hpp"

namespace rekindle::detail {
namespace {

/// The period of the heartbeat thread.
constexpr double tick_seconds = 0.05;
/// Its period during a transfer, which must advance even if no other thread polls.
constexpr double transfer_poll_interval_seconds = 0.001;
/// The maximum number of messages that it receives while it holds the lock.
constexpr int max_messages_per_tick = 256;
/// How long ULFM may take to report a death after an eviction or a failed transfer.
constexpr double failure_report_timeout_seconds = 5;
/// The maximum wait for a dead worker's watchdog, and the fixed wait for one on another host, which cannot be polled.
constexpr double watchdog_timeout_seconds = 5;
constexpr double remote_watchdog_seconds = 0.1;

}  // namespace

void MpiTransport::Peer::set_state(PeerState new_state) {
  assert(is_connected() && new_state > state);
  state = new_state;
}

void MpiTransport::poll_failed_ranks() {
#if defined(REKINDLE_HAS_ULFM)
  MPI_Group failed_group = MPI_GROUP_NULL;
  if (MPIX_Comm_get_failed(MPI_COMM_WORLD, &failed_group) != MPI_SUCCESS) return;
  int failed_count = 0;
  MPI_Group_size(failed_group, &failed_count);
  if (failed_count > acknowledged_failure_count_) {
    // Probes with `MPI_ANY_SOURCE` fail until the failure is acknowledged.
    int total_count = 0;
    MPIX_Comm_ack_failed(MPI_COMM_WORLD, failed_count, &total_count);
    acknowledged_failure_count_ = failed_count;
    for (const int rank : take_world_ranks(failed_group)) {
      if (peers_[rank].state >= PeerState::failed) continue;
      peers_[rank].set_state(PeerState::failed);
      peers_[rank].failure_time = get_steady_seconds();
      heartbeats_.remove_rank(rank);
      failed_ranks_.push_back(rank);
    }
  } else if (failed_count > 0) {
    MPI_Group_free(&failed_group);
  }
#endif
  std::erase_if(failed_ranks_, [&](int rank) {
    // The driver reruns a lost worker's tasks at once, and they must not overlap the first attempts' child processes.
    if (rank_ == 0 && may_have_children(rank)) return false;
    channel_.remove_rank(rank, peers_[rank].loss_cause);
    peers_[rank].set_state(PeerState::lost);
    return true;
  });
}

bool MpiTransport::may_have_children(int failed_rank) const {
  const ProcessId& watchdog = processes_[failed_rank].watchdog;
  const double elapsed_seconds = get_steady_seconds() - peers_[failed_rank].failure_time;
  if (!watchdog.is_on_this_host()) return elapsed_seconds < remote_watchdog_seconds;
  return elapsed_seconds < watchdog_timeout_seconds && watchdog.is_running();
}

/// Open MPI may fail a transfer with any error shortly before it reports the peer's death. If no report follows, a
/// message is lost permanently, and its receiver would block indefinitely.
void MpiTransport::check_channel_errors(double elapsed_seconds) {
  const auto& errors = channel_.get_errors();
  const auto error = std::ranges::find_if(errors, [&](const auto& entry) {
    if (entry.first == MPI_ANY_SOURCE) return true;
    const ProcessId& process = processes_[entry.first].rank;
    return !peers_[entry.first].has_failed() && (!process.is_on_this_host() || process.is_running());
  });
  error_seconds_ = error == errors.end() ? 0 : error_seconds_ + elapsed_seconds;
  if (error_seconds_ < failure_report_timeout_seconds) return;
  // The failure of another worker's host may be detected only by its missing heartbeats.
  if (rank_ != 0 && error->first > 0 && !processes_[error->first].rank.is_on_this_host() &&
      error_seconds_ < timeout_seconds_ + 2 * failure_report_timeout_seconds)
    return;
  error_seconds_ = 0;
  if (rank_ == 0) return channel_.push_event({TransportEvent::fatal_error, std::max(error->first, 0), error->second});
  log::error("cannot continue: " + error->second);
  std::raise(SIGKILL);
}

void MpiTransport::run_heartbeat_loop() {
  sigset_t all_signals;
  sigfillset(&all_signals);
  pthread_sigmask(SIG_BLOCK, &all_signals, nullptr);
  double blocked_seconds = 0;
  // Time is counted in ticks, so that no peer times out when the whole job is suspended and resumed.
  for (double next_tick_time = 0;;) {
    const double sleep_seconds = is_transferring_ ? transfer_poll_interval_seconds : tick_seconds;
    std::this_thread::sleep_for(Seconds(sleep_seconds));
    const std::unique_lock lock(mutex_, Seconds(tick_seconds));
    blocked_seconds = lock ? 0 : blocked_seconds + sleep_seconds + tick_seconds;
    if (timeout_seconds_ > 0 && blocked_seconds > 2 * timeout_seconds_ + failure_report_timeout_seconds) {
      log::error(fmt::format("cannot continue: an MPI call has been blocked for {:.0f} s", blocked_seconds));
      std::raise(SIGKILL);
    }
    if (!lock) continue;
    if (!is_connected_) return;
    for (int count = 0; count < max_messages_per_tick && progress();) ++count;
    if (get_steady_seconds() >= next_tick_time) {
      next_tick_time = get_steady_seconds() + tick_seconds;
      check_channel_errors(tick_seconds);
      heartbeats_.advance_time(tick_seconds);
      check_evictions(tick_seconds);
    }
    if (channel_.has_events()) notifiers_.get_own().notify();
  }
}

void MpiTransport::send_control_message(int rank, ControlMessage message) {
  if (peers_[rank].state < PeerState::failed) channel_.send_control_message(rank, message);
}

void MpiTransport::handle_control_message(int sender, ControlMessage message) {
  if (message.kind == ControlMessage::Kind::eviction_request) return processes_.at(message.rank).rank.kill();
  if (peers_[sender].state == PeerState::alive) heartbeats_.handle_message(sender, message);
}

/// This may run inside the channel's `progress`, so the eviction waits for the next tick.
void MpiTransport::handle_timeout(int rank) {
  Peer& peer = peers_[rank];
  if (peer.state != PeerState::alive) return;
  peer.set_state(PeerState::evicted);
  peer.loss_cause = fmt::format("no heartbeat for {} s", timeout_seconds_);
  evictions_.push_back({rank});
}

void MpiTransport::check_evictions(double elapsed_seconds) {
  std::erase_if(evictions_,
                [&](const Eviction& eviction) { return peers_[eviction.rank].state != PeerState::evicted; });
  for (auto& [rank, waited_seconds] : evictions_) {
    if (waited_seconds == 0) evict_rank(rank);
    waited_seconds += elapsed_seconds;
    if (waited_seconds <= failure_report_timeout_seconds) continue;
    peers_[rank].set_state(PeerState::unreachable);
    channel_.push_event({TransportEvent::fatal_error, rank,
                         fmt::format("rank {} on {} cannot be evicted: {}", rank, processes_[rank].rank.host,
                                     peers_[rank].loss_cause)});
  }
}

void MpiTransport::evict_rank(int rank) {
  const ProcessId& target = processes_[rank].rank;
  // A worker that is disconnecting has had the driver's last command, and the driver may be in the rest of `main`.
  if (!is_disconnecting_) target.kill();
  if (rank == 0) return channel_.remove_rank(0, peers_[0].loss_cause);
  if (target.is_on_this_host()) return;
  // Only a process on the target's host can signal it.
  for (int peer_rank = 1; peer_rank < std::ssize(peers_); ++peer_rank) {
    if (peer_rank != rank && processes_[peer_rank].rank.host == target.host)
      send_control_message(peer_rank, {ControlMessage::Kind::eviction_request, rank});
  }
}

}  // namespace rekindle::detail
