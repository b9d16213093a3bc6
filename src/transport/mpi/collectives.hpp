#pragma once

#include <array>

#include "transport/mpi/mpi.hpp"
#include "transport/round_plan.hpp"
#include "transport/transport.hpp"

namespace rekindle::detail {

/// The communicator of all workers and spares: exchanges on it, and its repair. Not thread-safe.
class MpiCollectives {
 public:
  /// Collective on `MPI_COMM_WORLD`. The driver participates, but is not a member of the new communicator.
  explicit MpiCollectives(bool is_worker);

  /// Returns the request's error code, or `std::nullopt` if the caller has aborted the wait.
  using Wait = std::function<std::optional<int>(MPI_Request&)>;
  /// Runs a function that makes no MPI calls, without the caller's lock.
  using RunUnlocked = std::function<void(const std::function<void()>&)>;

  /// Transfers the streams in rounds of bounded size, two of which are in flight at a time.
  ExchangeResult exchange(const ExchangeStreams& streams, const Wait& wait, const RunUnlocked& run_unlocked);
  /// Waits until every live worker has called it. Returns false if the caller has aborted the wait.
  bool wait_for_survivors(const Wait& wait);
  std::size_t shrink();

 private:
  /// Sent to each peer before the rounds. The last two members cover all streams of the sender.
  struct StreamHeader {
    std::uint64_t stream_bytes;
    std::uint64_t max_stream_bytes;
    std::uint64_t total_bytes;
  };
  /// The arguments of a round's collective for one direction.
  struct Direction {
    std::vector<int> counts;
    std::vector<int> offsets;
    std::unique_ptr<char[]> bytes;
    std::size_t capacity_bytes = 0;

    void plan_round(const std::vector<StreamHeader>& headers, const RoundPlan& plan, std::uint64_t round_index);
  };
  struct Round {
    Direction outgoing;
    Direction incoming;
    MPI_Request request = MPI_REQUEST_NULL;
  };
  /// All memory that a pending collective refers to.
  struct Buffers {
    std::vector<StreamHeader> outgoing_headers;
    std::vector<StreamHeader> incoming_headers;
    std::uint64_t max_rank_bytes = 0;
    std::array<Round, 2> rounds;
  };

  /// Returns false if a receiver is not a member.
  bool set_outgoing_headers(const ExchangeStreams& streams);
  ExchangeResult run_rounds(const RoundPlan& plan, const ExchangeStreams& streams, const Wait& wait,
                            const RunUnlocked& run_unlocked);
  void set_communicator(MPI_Comm communicator);
  /// `code` is the error of `operation`, if there was one.
  ExchangeResult abort_exchange(const char* operation = "", std::optional<int> code = {});

  /// Used only to shrink, so that it never has an abandoned collective.
  MPI_Comm parent_communicator_ = MPI_COMM_NULL;
  /// Used for exchanges. `MPI_COMM_NULL` from an interruption until the next shrink.
  MPI_Comm exchange_communicator_ = MPI_COMM_NULL;
  /// The world ranks of the members of `exchange_communicator_`, sorted.
  std::vector<int> member_ranks_;
  std::unique_ptr<Buffers> buffers_;
  /// The operand of `MPIX_Comm_iagree`, which may outlive an aborted wait.
  int agreement_flag_ = 1;
};

}  // namespace rekindle::detail
