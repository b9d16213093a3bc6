#pragma once

#include <map>

#include "scheduler/communicator_repair.hpp"

namespace rekindle::detail {

/// By node, the workers and the ranges that they are to receive.
using Copies = std::map<NodeId, std::vector<Assignment>>;

/// Runs one exchange at a time. Copies and sparse shuffles are fetched by the workers concerned. A dense shuffle is a
/// collective, which waits for a repair of the workers' communicator if that is broken. An exchange changes the block
/// locations only if all workers complete it; otherwise the caller must request it again.
class ExchangeCoordinator {
 public:
  /// An exchange whose commands have been sent.
  struct Plan {
    /// The consecutive ids of its fetches, or 0 for a collective.
    StepId first_step_id = 0;
    StepId last_step_id = 0;
    /// The node that the exchange delivers, or 0 if it copies stored partitions.
    NodeId shuffled_id = 0;
    /// The block locations that it adds.
    Copies copies = {};
    RangeSet workers = {};
    std::size_t missing_reply_count = 0;
  };

  ExchangeCoordinator(Graph& graph, WorkerRegistry& workers, Commands& commands, Events& events, StepId& last_step_id)
      : graph_(graph),
        workers_(workers),
        commands_(commands),
        events_(events),
        last_step_id_(last_step_id),
        repair_(workers, commands, events) {}

  /// Delivers the missing partitions of `shuffled`, whose map output must be complete. Requires `!is_busy()`.
  void start_shuffle(RddNode& shuffled);
  /// Each partition in `copies` must be on some worker. Requires `!is_busy()`.
  void start_copies(const Copies& copies);
  /// Sends the commands for all of `shuffled` while the stage `map_stage_id` computes the map output on its default
  /// workers. Each worker fetches from all of them. The caller must pass the result to `await`, and then its replies.
  Plan send_shuffle_ahead(RddNode& shuffled, StepId map_stage_id);
  /// Makes `plan` the current exchange. Requires `!is_busy()`.
  void await(Plan plan);
  /// Abandons the current exchange if it is a fetch.
  void cancel_fetch();

  void on_reply(WorkerId worker, const reply::Exchanged& exchanged, double now);
  void on_reply(WorkerId worker, const reply::Fetched& fetched, double now);
  void on_reply(WorkerId worker, const reply::Ack& ack, double now);
  /// Abandons the requested or running exchange, if any.
  void on_worker_lost(WorkerId worker, double now);
  void on_tick(double now) { repair_.on_tick(now); }

  bool is_busy() const { return state_ != State::idle || repair_.is_in_progress(); }
  /// Returns a failure, once, after an exchange has failed in a way that a retry cannot fix.
  std::optional<Failure> take_failure();

 private:
  enum class State : std::uint8_t { idle, awaiting_repair, exchanging, fetching };

  /// Emits `fetch` with `assignments`, and adds its receivers to `plan`.
  void send_fetch(Plan& plan, const command::Fetch& fetch, std::vector<Assignment> assignments);
  /// `sources` says which worker fetches which map output. `owners` are the workers of the shuffled partitions.
  Plan send_shuffle_fetch(RddNode& shuffled, std::vector<Assignment> owners, std::vector<Assignment> sources,
                          StepId predecessor_id);
  void send_collective();
  void end_exchange(bool is_complete);

  Graph& graph_;
  WorkerRegistry& workers_;
  Commands& commands_;
  Events& events_;
  StepId& last_step_id_;
  CommunicatorRepair repair_;

  State state_ = State::idle;
  Plan plan_;
  event::ExchangeEnded totals_;
  /// A worker's local failure, such as a full disk.
  std::optional<Failure> worker_failure_;
};

}  // namespace rekindle::detail
