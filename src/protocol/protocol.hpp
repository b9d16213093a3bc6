#pragma once

#include <rekindle/detail/execution/node.hpp>
#include <variant>

#include "protocol/message.hpp"
#include "protocol/range_set.hpp"
#include "protocol/rank_tree.hpp"

/// The wire protocol: commands from the driver, replies from a worker, and transfers between workers.
namespace rekindle::detail {

/// Identifies a stage or a fetch. Ids increase in the order of sending, and 0 means none.
using StepId = std::uint64_t;

inline constexpr WorkerId no_worker = -1;

/// The part of a command that concerns one worker. Each command describes the meaning of its assignments.
struct Assignment {
  WorkerId worker = 0;
  PartitionRange range;
  WorkerId source = no_worker;
  bool operator==(const Assignment&) const = default;
};

namespace command {

/// Sends a node's code. The scheduler sets only `node_id`; the driver substitutes the encoded command.
struct Define {
  NodeId node_id = 0;
  std::vector<Dependency> dependencies = {};
  std::uint32_t factory = 0;
  Payload code = {};
};

/// Sends a partition that the driver holds. The scheduler sets only `node_id`, and assigns ranges of partitions; the
/// driver substitutes one encoded command for each.
struct Supply {
  NodeId node_id = 0;
  PartitionId partition = 0;
  std::vector<Payload> slices = {};
};

enum class OutputMode : std::uint8_t {
  send_to_driver,
  droppable,
  spillable,
  on_disk,
  /// One block for each task, stored at its first partition.
  map_output,
  /// One block for each subtree of a reduction, stored at its first partition. Small ones are also sent to the driver.
  partial_results,
};

/// Appends the assigned ranges to the worker's queue. A task is a part of one range.
struct Run {
  StepId stage_id = 0;
  /// The command is executed once this step has completed on the worker, and is returned if the step does not.
  StepId predecessor_id = 0;
  NodeId node_id = 0;
  PartitionId partition_count = 0;
  OutputMode output_mode = OutputMode::spillable;
  /// Set `reply::Finished::checksum`.
  bool needs_checksum = false;
  /// Each range is one task, because it must match an earlier one.
  bool has_fixed_ranges = false;
  /// Send a reply after each partition, if the output mode allows it.
  bool report_each_partition = false;
  /// Send `reply::Started` before each partition, so that a worker's death can be attributed to one.
  bool report_starts = false;
  /// The limit for a task's result. With `OutputMode::partial_results`, the limit for the results of all tasks.
  std::uint64_t max_result_bytes = 0;
};

/// Requests half of the partitions that have not started, for other workers. The reply is `reply::Returned`.
struct Release {
  StepId stage_id = 0;
};

/// Cancels a fetch, or the queued and running tasks of a stage. The tasks are reported in `reply::Returned`.
struct Cancel {
  StepId step_id = 0;
};

/// Frees a node's blocks, and its definition unless `keep_definition` is set.
struct Drop {
  NodeId node_id = 0;
  bool keep_definition = false;
  /// If false, the driver may defer the command until its next message to the worker.
  bool frees_data = false;
};

/// Requests each assigned range of `node_id` from the assignment's source, and stores it. No other worker is involved.
/// If `target_id` is not 0, this shuffles map output into that node, and the assignments without a source are the
/// partitions to create.
struct Fetch {
  StepId step_id = 0;
  /// As in `Run`. The sources also wait for this step.
  StepId predecessor_id = 0;
  NodeId node_id = 0;
  NodeId target_id = 0;
  std::uint32_t buckets_per_partition = 1;
};

/// `partitions` is divided evenly among `worker_count` workers with consecutive ids.
struct Destinations {
  PartitionRange partitions;
  WorkerId first_worker = 0;
  std::uint32_t worker_count = 1;
};

/// Collective on all workers and spares. Shuffles the map output `source` into the node `target`. Each worker sends its
/// assigned ranges.
struct Exchange {
  NodeId source = 0;
  NodeId target = 0;
  std::uint32_t buckets_per_partition = 1;
  std::vector<Destinations> destinations = {};

  /// The workers and their partitions of `target`, in the order of partitions.
  std::vector<Assignment> expand_destinations() const;
};

/// Aborts the active exchange. The worker acknowledges `epoch`; all acknowledgements precede `MPIX_Comm_shrink`.
struct Halt {
  std::uint64_t epoch = 0;
};

/// Collective: creates a communicator of the surviving workers.
struct Shrink {
  std::uint64_t epoch = 0;
};

/// Ends the worker with the exit status `status`. If `after_loss` is set, it must skip `MPI_Finalize`.
struct Stop {
  std::int32_t status = 0;
  bool after_loss = false;
};

}  // namespace command

using Command =
    std::variant<command::Define, command::Supply, command::Run, command::Release, command::Cancel, command::Drop,
                 command::Fetch, command::Exchange, command::Halt, command::Shrink, command::Stop>;

/// A command and its receivers.
struct Multicast {
  Command command;
  RangeSet workers;
  /// Sorted by worker. Each belongs to one of `workers`.
  std::vector<Assignment> assignments = {};
};

/// Addresses `command` to the workers of `assignments`. Keeps the order of each worker's assignments.
Multicast make_multicast(Command command, std::vector<Assignment> assignments);

/// A command as one worker receives it.
struct Delivery {
  Command command;
  std::vector<Assignment> assignments = {};
};

struct AccumulatorUpdate {
  std::uint64_t accumulator = 0;
  NodeId node_id = 0;
  PartitionId partition = 0;
  std::uint64_t additions = 0;
  /// Whether the whole partition was evaluated, so that no later evaluation replaces this update.
  bool is_complete = true;
  std::string bytes;
};

struct Failure {
  std::string message;
  NodeId node_id = 0;
  PartitionId partition = 0;
  bool is_input_error = false;
  /// Running the program again may succeed.
  bool restartable = false;
};

inline constexpr std::string_view nondeterminism_message =
    "the recomputed partition differs from the original. Functions must be deterministic: draw random numbers from "
    "rk::Random, and do not read clocks or mutable globals";

namespace reply {

struct Finished {
  StepId stage_id = 0;
  PartitionRange range;
  /// The sum of the checksums of the task's blocks.
  std::uint64_t checksum = 0;
  std::uint64_t size_bytes = 0;
  std::uint64_t record_count = 0;
  std::uint64_t spilled_bytes = 0;
  /// The number of cached partitions that had been evicted, and that the task recomputed.
  std::uint64_t cache_misses = 0;
  double seconds = 0;
  double max_partition_seconds = 0;
  std::vector<Payload> result = {};
  std::vector<AccumulatorUpdate> updates = {};
  /// For a map output: the buckets that have records, unless they form over `max_bucket_range_count` ranges.
  std::vector<PartitionRange> bucket_ranges = {};

  static constexpr std::size_t max_bucket_range_count = 8;
};

/// A task has reached `partition`. Sent for each one if `command::Run::report_starts` is set, and otherwise only from
/// time to time for a long-running task.
struct Started {
  StepId stage_id = 0;
  PartitionId first_partition = 0;
  PartitionId partition = 0;
};

struct Failed {
  StepId stage_id = 0;
  PartitionRange range;
  Failure failure;
};

/// Partitions that this worker will not finish.
struct Returned {
  StepId stage_id = 0;
  std::vector<PartitionRange> ranges;
};

/// Identifies the partition whose computation is terminating the worker's process.
struct CrashReport {
  StepId stage_id = 0;
  PartitionId partition = 0;
  Failure failure;
};

/// The outcome of one `command::Fetch` that was not cancelled.
struct Fetched {
  StepId step_id = 0;
  bool complete = false;
  std::uint64_t received_bytes = 0;
  std::uint64_t spilled_bytes = 0;
  std::optional<Failure> failure = {};
};

struct Exchanged {
  bool complete = false;
  std::uint64_t sent_bytes = 0;
  std::uint64_t spilled_bytes = 0;
  std::optional<Failure> failure = {};
  /// The transport's error, if the exchange is incomplete for a reason other than a rank failure.
  std::string transport_error = {};
};

/// Acknowledges `command::Halt` or `command::Shrink`.
struct Ack {
  std::uint64_t epoch = 0;
  /// The size of the communicator after a shrink, or 0 if the shrink failed.
  std::uint64_t member_count = 0;
};

struct Stopped {};

}  // namespace reply

using Reply = std::variant<reply::Finished, reply::Failed, reply::Returned, reply::CrashReport, reply::Exchanged,
                           reply::Ack, reply::Stopped, reply::Started, reply::Fetched>;

namespace transfer {

/// A slice among the blocks that a worker stores for one node.
struct SlicePosition {
  PartitionId partition = 0;
  std::uint32_t slice_index = 0;
};

/// Requests the slices from `start` up to the partition `end`. The source keeps no state between requests.
struct Request {
  std::uint64_t transfer_id = 0;
  StepId predecessor_id = 0;
  NodeId node_id = 0;
  SlicePosition start;
  PartitionId end = 0;
  /// If not empty, only the slices of these buckets are requested.
  std::vector<PartitionRange> bucket_ranges = {};
};

/// Describes the next `slice_count` slices of a chunk. A block may continue in the next chunk.
struct BlockHeader {
  PartitionId partition = 0;
  std::uint32_t slice_count = 0;
  std::uint64_t checksum = 0;
  /// The receiver recomputes the partition when it needs it.
  bool is_evicted = false;
};

/// A slice is a part of one of a chunk's payloads. Small slices share the last one.
struct SliceHeader {
  std::uint64_t offset = 0;
  std::uint64_t size_bytes = 0;
  std::uint32_t records = 0;
  std::uint32_t bucket = 0;
};

/// The response to a `Request`.
struct Chunk {
  std::uint64_t transfer_id = 0;
  /// False if the predecessor has not completed, or after a failure.
  bool is_available = false;
  std::optional<Failure> failure = {};
  /// The start of the next request, if slices remain.
  std::optional<SlicePosition> next = {};
  std::vector<BlockHeader> blocks = {};
  std::vector<SliceHeader> slice_headers = {};
  std::vector<Payload> slices = {};
};

}  // namespace transfer

using Transfer = std::variant<transfer::Request, transfer::Chunk>;

/// The first byte of a message's last fragment.
enum class MessageKind : char { commands, replies, transfer };
inline MessageKind get_message_kind(const Message& message) { return MessageKind{*message.back().data}; }

}  // namespace rekindle::detail
