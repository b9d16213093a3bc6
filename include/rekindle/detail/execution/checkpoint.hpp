#pragma once

#include <rekindle/detail/execution/part_target.hpp>
#include <rekindle/shared.hpp>

/// The implementation of `Rdd::checkpoint` and `Context::iterate`. docs/checkpoints.md describes both.
namespace rekindle {

template <class T>
class Rdd;

namespace detail {

/// Writes one partition to a checkpoint's directory: the blocks that `read_next_block` returns, up to an empty one.
/// The result contains the part's checksum, and its content if it is inline.
Block write_part(const PartTarget& target, PartitionId partition, const std::function<Block()>& read_next_block);

/// The files of a saved RDD.
struct SavedParts {
  std::string directory;
  std::vector<std::uint64_t> checksums;
  std::vector<std::uint64_t> bundle_offsets;  ///< see `checkpoint::Dataset`

  /// Returns a function that returns the partition's verified blocks in order, and then an empty block.
  std::function<Block()> open(PartitionId partition) const;
};

/// The type-erased operations that save and load an RDD of one record type.
struct RecordFormat {
  const char* type_name;
  Code (*make_writer_code)(const PartTarget& target);
  Code (*make_reader_code)(const SavedParts& parts);
  bool is_partitioned_as_in_format_1;
};

/// Defined in detail/operators/checkpoint.hpp.
template <class T>
RecordFormat make_record_format();

void checkpoint_node(const NodePtr& node, const RecordFormat& format, CallSite site);
std::optional<std::string> get_checkpoint_directory(const NodePtr& node);

/// Serialises a loop's state into `values` and RDDs. If `saved_values` is not null, deserialises the state from it.
class StateArchive {
 public:
  /// Called for each RDD in order, and may replace it. The pointer is null for an unassigned RDD.
  using RddVisitor = std::function<void(NodePtr&, const RecordFormat&)>;
  explicit StateArchive(RddVisitor visit_rdd, const char* saved_values = nullptr)
      : visit_rdd_(std::move(visit_rdd)), read_position_(saved_values) {}

  template <class T>
  void operator()(T& value) {
    static_assert(!is_instance<T, Broadcast> && !is_instance<T, Accumulator>,
                  "rekindle: a loop's state cannot hold a broadcast or an accumulator; keep its value there instead");
    if constexpr (is_instance<T, Rdd>) {
      NodePtr node = value.is_assigned() ? value.node() : nullptr;
      visit_rdd_(node, make_record_format<typename T::Record>());
      value = T(std::move(node));
    } else if constexpr (Flat<T> || FlatVector<T> || std::is_same_v<T, std::vector<bool>>) {
      transfer_value(value);
    } else if constexpr (shape<T> == Shape::tuple || shape<T> == Shape::fields) {
      std::apply([this](auto&... fields) { ((*this)(fields), ...); }, tie_fields(value));
    } else if constexpr (shape<T> == Shape::vector || shape<T> == Shape::array) {
      if constexpr (shape<T> == Shape::vector) value.resize(transfer_count(value.size()));
      for (auto& item : value) (*this)(item);
    } else if constexpr (shape<T> == Shape::optional) {
      if (transfer_count(value.has_value()) == 0) return value.reset();
      (*this)(value ? *value : value.emplace());
    } else {
      transfer_value(value);
    }
  }

  std::string values;
  ArchiveLayout layout = ArchiveLayout::current;

 private:
  template <class T>
  void transfer_value(T& value) {
    if (read_position_ != nullptr) {
      unpack(read_position_, value);
    } else {
      pack(values, value, layout);
    }
  }

  /// Returns `count` when saving, and the saved count when loading.
  std::uint64_t transfer_count(std::uint64_t count) {
    transfer_value(count);
    return count;
  }

  RddVisitor visit_rdd_;
  const char* read_position_;
};

/// One call of `Context::iterate`. It saves no checkpoints without `--checkpoint-dir`, or inside another loop's body.
class Loop {
 public:
  /// Loads the newest checkpoint, if there is one, through `state`. Throws `InputError` if it belongs to another job.
  Loop(DriverPtr driver_slot, const std::string& name, const char* state_type, CallSite site,
       std::function<void(StateArchive&)> state);
  Loop(const Loop&) = delete;
  ~Loop();

  /// The number of completed iterations.
  std::uint64_t get_iteration_count() const { return progress_.iteration; }
  bool is_finished() const { return progress_.is_finished; }
  /// Saves the state if a checkpoint is due. Ends the program after a checkpoint that SIGUSR1 requested.
  void end_iteration(bool should_continue);

  struct Progress {
    std::uint64_t iteration = 0;
    bool is_finished = false;
  };
  class Durable;

 private:
  void close();

  DriverPtr driver_;
  std::uint64_t id_ = 0;                ///< 0 inside another loop's body
  bool ignores_stop_requests_ = false;  ///< true for an outermost loop without `--checkpoint-dir`
  std::unique_ptr<Durable> durable_;
  Progress progress_;
};

}  // namespace detail
}  // namespace rekindle
