#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

#include "common/process.hpp"
#include "transport/host_notifiers.hpp"
#include "transport/mpi/collectives.hpp"
#include "transport/mpi/point_to_point_channel.hpp"
#include "transport/world.hpp"

namespace rekindle::detail {

/// Makes all MPI calls under one lock, and detects failures. ULFM reports dead ranks but not unresponsive ones, so a
/// separate thread runs a `HeartbeatMonitor` and evicts ranks that time out.
class MpiTransport final : public Transport {
 public:
  /// `processes` is by rank.
  MpiTransport(int rank, std::vector<RankProcesses> processes, bool is_fault_tolerant, double timeout_seconds,
               HostNotifiers notifiers);

  void send(int rank, Message message, bool is_urgent) override;
  std::optional<TransportEvent> receive() override;
  std::uint64_t get_unsent_bytes(int rank) override;
  void wait_for_event(double idle_seconds) override;
  ExchangeResult exchange(const ExchangeStreams& streams) override;
  std::size_t shrink() override;

  /// Waits until this rank's children have disconnected or died, and then up to a second for pending sends. No MPI
  /// call is made afterwards.
  void disconnect();

 private:
  using Seconds = std::chrono::duration<double>;
  using Lock = std::unique_lock<std::timed_mutex>;

  /// A peer's state only ever increases.
  enum class PeerState : std::uint8_t {
    alive,
    /// It has timed out, and SIGKILL has been sent or requested.
    evicted,
    /// ULFM has reported its death, but its child processes may still run.
    failed,
    /// Its loss has been enqueued.
    lost,
    /// ULFM did not report its death after the eviction. A fatal error has been enqueued.
    unreachable,
  };

  struct Peer {
    PeerState state = PeerState::alive;
    /// When it entered `PeerState::failed`.
    double failure_time = 0;
    /// Empty unless it was evicted.
    std::string loss_cause;

    bool is_connected() const { return state < PeerState::lost; }
    bool has_failed() const { return state == PeerState::failed || state == PeerState::lost; }
    void set_state(PeerState new_state);
  };

  struct Eviction {
    int rank;
    double waited_seconds = 0;
  };

  /// How long to sleep between polls, for events that do not signal the futex.
  double get_poll_interval_seconds(double idle_seconds) const;
  /// Yields or sleeps without the lock.
  void wait_between_polls(Lock& lock, double start_time) const;
  /// Returns the request's error code, or `std::nullopt` if the driver is lost or an urgent message interrupts it.
  std::optional<int> wait_for_request(Lock& lock, MPI_Request& request, bool is_interruptible);
  void notify_rank(int rank);
  /// Returns whether more messages may be pending.
  bool progress();
  /// Returns whether the peer's messages are still accepted.
  bool record_activity(int rank);

  // Defined in mpi_transport_failures.cpp.
  void poll_failed_ranks();
  bool may_have_children(int failed_rank) const;
  void check_channel_errors(double elapsed_seconds);
  void run_heartbeat_loop();
  void send_control_message(int rank, ControlMessage message);
  void handle_control_message(int sender, ControlMessage message);
  void handle_timeout(int rank);
  void check_evictions(double elapsed_seconds);
  void evict_rank(int rank);

  const int rank_;
  const std::vector<RankProcesses> processes_;
  const bool is_fault_tolerant_;
  const double timeout_seconds_;

  std::timed_mutex mutex_;
  HostNotifiers notifiers_;
  PointToPointChannel channel_;
  MpiCollectives collectives_;
  HeartbeatMonitor heartbeats_;
  std::vector<Peer> peers_;
  /// The peers in `PeerState::evicted`, and in `PeerState::failed`.
  std::vector<Eviction> evictions_;
  std::vector<int> failed_ranks_;
  int acknowledged_failure_count_ = 0;
  double next_failure_poll_time_ = 0;
  /// For how long `channel_` has had an error that no rank failure explains.
  double error_seconds_ = 0;
  bool is_connected_ = true;
  bool is_disconnecting_ = false;
  bool is_in_collective_ = false;
  /// Whether `channel_` has a transfer in flight, for use without the lock.
  std::atomic<bool> is_transferring_ = false;
  const bool default_mpi_yield_;
  std::thread heartbeat_thread_;
};

}  // namespace rekindle::detail
