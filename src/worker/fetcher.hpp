#pragma once

#include <list>

#include "protocol/envelope.hpp"
#include "worker/shuffled_blocks.hpp"
#include "worker/step_sequencer.hpp"

namespace rekindle::detail {

/// Executes `command::Fetch`, and serves the requests of other workers. It never blocks, and a source sends one chunk
/// for each request, which bounds the memory in flight. Runs no user code. Not thread-safe.
class Fetcher {
 public:
  Fetcher(WorkerId self, Catalog& catalog, StepSequencer& steps, SendMessage send)
      : self_(self), catalog_(catalog), steps_(steps), send_(std::move(send)) {}

  void start(const command::Fetch& fetch, std::span<const Assignment> assignments);
  /// The fetches of the step end without a reply.
  void cancel(StepId step_id);
  /// Handles a message of `MessageKind::transfer`. Call `advance` afterwards.
  void receive(WorkerId sender, const Message& message);
  /// Serves the requests whose predecessor has ended, and returns the replies of the fetches that have ended.
  std::vector<reply::Fetched> advance();

 private:
  struct ActiveFetch {
    command::Fetch command;
    reply::Fetched outcome;
    std::size_t missing_source_count = 0;
    /// For a shuffle: the partitions to create, and the slices so far.
    RangeSet partitions = {};
    std::vector<ShuffleBlock> shuffle_blocks = {};
  };
  /// The transfer of one range from one source.
  struct ActiveTransfer {
    std::list<ActiveFetch>::iterator fetch;
    WorkerId source;
    PartitionRange range;
    transfer::Request request;
    Catalog::Entries entries = {};
  };

  void send_request(const ActiveTransfer& active);
  void start_queued_transfers();
  void serve_request(WorkerId receiver, const transfer::Request& request);
  /// `slices` replaces those of `chunk`.
  void accept_chunk(transfer::Chunk chunk, Block slices);
  void complete_transfer(ActiveTransfer& active);
  void end_fetch(std::list<ActiveFetch>::iterator fetch, bool sends_reply);

  const WorkerId self_;
  Catalog& catalog_;
  StepSequencer& steps_;
  SendMessage send_;
  std::list<ActiveFetch> fetches_;
  /// By transfer id. Those after `last_started_id_` are queued.
  std::map<std::uint64_t, ActiveTransfer> transfers_;
  std::uint64_t last_transfer_id_ = 0;
  std::uint64_t last_started_id_ = 0;
  std::vector<std::pair<WorkerId, transfer::Request>> waiting_requests_;
  std::vector<reply::Fetched> replies_;
};

}  // namespace rekindle::detail
