#pragma once

#include <functional>
#include <rekindle/call_site.hpp>
#include <rekindle/cursor.hpp>
#include <rekindle/detail/memory/shared_bytes.hpp>
#include <typeinfo>

/// Builds the lineage graph and runs jobs on it. All of this works on the driver only.
namespace rekindle::detail {

struct DriverSlot;
/// Refers to the driver of one run. It may outlive the run, and using it then is an `Error`.
using DriverPtr = std::shared_ptr<DriverSlot>;
/// The driver of the `run` in progress. Only for the public constructors that receive neither a `Context` nor an RDD.
DriverPtr get_active_driver();

struct NodeRef;
/// While a `NodePtr` exists, the workers keep the stored partitions of its node and the data needed to recompute them.
using NodePtr = std::shared_ptr<NodeRef>;

/// How an RDD's keys are distributed. Two RDDs whose partitionings are equal hold each key at the same index.
struct Partitioning {
  PartitionId partitions = 0;  ///< 0 if unknown
  NodePtr custom;              ///< the value node that routes keys; null for hashing
  std::string identity;
  bool operator==(const Partitioning& other) const {
    return partitions == other.partitions && identity == other.identity;
  }
};

struct NodeRef {
  NodeRef(DriverPtr driver, NodeId id, PartitionId partitions, Partitioning partitioning)
      : driver(std::move(driver)), id(id), partitions(partitions), partitioning(std::move(partitioning)) {}
  NodeRef(const NodeRef&) = delete;
  ~NodeRef();
  const DriverPtr driver;
  const NodeId id;
  const PartitionId partitions;
  const Partitioning partitioning;
};

/// A serialized operator.
struct Code {
  std::uint32_t factory = 0;
  std::string bytes;
  std::vector<NodePtr> uses;  ///< the value nodes that the bytes refer to
  /// The encoding without transient values, if it has any and the run keeps checkpoints.
  std::optional<std::string> identity_bytes = {};
};

struct Input {
  NodePtr parent;
  Mapping mapping = {};
};

/// Encoded records in a message to or from the driver.
struct Payload {
  SharedBytes bytes;
  std::uint64_t records = 0;
  std::uint32_t bucket = 0;

  /// Leaves the bytes themselves to the protocol, which sends large ones without a copy.
  template <class Archive>
  void serialize(Archive& archive) {
    archive(bytes.size, records, bucket);
  }
};
/// One per slice, which it keeps in memory.
std::vector<Payload> to_payloads(Block block);

struct NodeSpec {
  const char* name;
  CallSite site;
  std::size_t partitions = 0;
  std::vector<Input> inputs = {};
  Code code = {};
  Partitioning partitioning = {};
  NodeKind kind = NodeKind::pipelined;
  /// Runs no user code and checks its own input, so its output needs no checksum.
  bool trusted = false;
  /// Never repeated while it runs, even with `--speculation` or `declare_pure`.
  bool side_effects = false;
  /// If set, returns `code` just before the first job that needs the node, and may run jobs to do so.
  std::function<Code()> prepare = {};
  /// Per partition: host names, or "rank:N".
  std::vector<std::vector<std::string>> preferred_locations = {};
  std::vector<std::vector<Payload>> supplied = {};
  /// For `shuffled`: how many consecutive buckets make a partition.
  std::uint32_t buckets_per_partition = 1;
  /// It produces the records of its one input unchanged, so a checkpoint's identity does not depend on its presence.
  bool copies_input = false;
  /// Required if there are no `inputs`, which otherwise identify the driver.
  DriverPtr driver = {};
};

struct NodeInfo {
  std::string name;
  std::string call_site;
  PartitionId partitions = 0;
  NodeKind kind = NodeKind::pipelined;
  StorageLevel level = StorageLevel::none;
  std::vector<Dependency> dependencies;
  /// Whether computing the node reads a shuffle with no persisted node in between.
  bool follows_shuffle = false;
};

NodePtr add_node(NodeSpec spec);
/// Makes the node a source that `code` computes, and truncates its lineage. The records must stay the same.
void redefine(const NodePtr& node, const char* name, Code code);
/// The `Partitioning::identity` of a sort of `input`, whose range partitioner is `bounds`. No other sort has it, but a
/// sort outside loops has the same one when its job is resumed.
std::string make_sort_identity(const NodePtr& bounds, const NodePtr& input, PartitionId partitions, bool ascending);
void set_storage_level(const NodePtr& node, StorageLevel level);
void set_name(const NodePtr& node, std::string name);
/// Marks `node` as pure, and the ancestors that the same call created.
void declare_pure(const NodePtr& node);
NodeInfo get_node_info(const NodePtr& node);
/// The same for `ancestor_id`, which is in the lineage of `node`.
NodeInfo get_node_info(const NodePtr& node, NodeId ancestor_id);
std::vector<std::string> preferred_locations(const NodePtr& node, PartitionId partition);
std::string format_lineage(const NodePtr& node);

/// Materialises partitions of a new pipelined node and passes their records to `receive` in order. If
/// `kept_bytes_per_record` is not 0, the caller keeps the records, and the job fails before they exceed the driver's
/// budget.
void run_node(const NodePtr& node, PartitionRange partitions, const std::function<void(const Payload&)>& receive,
              std::size_t kept_bytes_per_record = 0);
inline PartitionRange make_partition_range(std::size_t begin, std::size_t end) {
  return {static_cast<PartitionId>(begin), static_cast<PartitionId>(end)};
}

/// The partition count that defines the tree of a reduction of `node`. It is 0 in a run that continues a checkpoint of
/// Rekindle 0.2, which merged from left to right: the checkpoint is accepted only if the loop's initial state has the
/// same bits.
PartitionId get_tree_size(const NodePtr& node);

/// The subtrees of a reduction over `partition_count` partitions, in order. Each is one record, whose bucket is its
/// first partition.
struct PartialResults {
  PartitionId partition_count = 0;
  std::vector<Payload> subtrees = {};
};
/// Returns the code of a node of `partition_count` partial results, which merges `input_count` of them.
using MakeMergeCode = std::function<Code(PartitionId input_count, PartitionId partition_count)>;
/// Computes a node of `NodeKind::partial_results`. If its subtrees are large together, the workers merge them into one.
PartialResults run_reduction(const NodePtr& leaves, CallSite site, const MakeMergeCode& make_merge_code);

using Factory = std::unique_ptr<Operator> (*)(std::string_view bytes);
/// Called at static initialisation, whose order is the same on all ranks.
std::uint32_t register_factory(Factory factory, const char* type_name);
/// Records, for the `make_code` in progress, that its bytes refer to a value node.
void record_value_use(const NodePtr& node);
/// Call before encoding a value that may differ between runs of one job, such as a node's id. If this returns true, a
/// checkpoint's identity is being encoded, and the value must be left out.
bool omit_transient_value();
/// `encode` returns the bytes of `spec`, and may be called twice.
Code encode_code(std::uint32_t factory, const void* spec, std::string (*encode)(const void* spec));

template <class Spec>
Code make_code(std::uint32_t factory, const Spec& spec) {
  return encode_code(factory, &spec, encode_erased<Spec>);
}

/// The operator for a spec: a serialisable struct with `CursorPtr<T> open(Scope&) const`, with
/// `Block materialize(Scope&) const` or `Block materialize_range(ScopeSequence&) const`, or with none for a value node.
template <class Spec>
class OperatorFor final : public Operator {
 public:
  static std::unique_ptr<Operator> create(std::string_view bytes) {
    auto instance = make_as<Operator, OperatorFor>();
    const char* in = bytes.data();
    unpack(in, static_cast<OperatorFor&>(*instance).spec);
    return instance;
  }
  inline static const std::uint32_t factory = register_factory(&create, typeid(Spec).name());

  std::unique_ptr<CursorBase> open(Scope& scope) const override {
    if constexpr (requires { spec.open(scope); }) {
      return spec.open(scope);
    } else {
      return Operator::open(scope);
    }
  }
  Block materialize(Scope& scope) const override {
    if constexpr (requires { spec.materialize(scope); }) {
      return spec.materialize(scope);
    } else if constexpr (requires { spec.open(scope); }) {
      return store_all(scope.task, Records(spec.open(scope)));
    } else {
      return Operator::materialize(scope);
    }
  }
  Block materialize_range(ScopeSequence& scopes) const override {
    if constexpr (requires { spec.materialize_range(scopes); }) {
      return spec.materialize_range(scopes);
    } else {
      return Operator::materialize_range(scopes);
    }
  }

  Spec spec{};
};

template <class Spec>
Code make_code(const Spec& spec) {
  return make_code(OperatorFor<Spec>::factory, spec);
}

/// A node whose partition p reads partition p of `parent`.
template <class Spec>
NodeSpec make_narrow_spec(const char* name, CallSite site, const NodePtr& parent, const Spec& spec) {
  return {name, site, parent->partitions, {{parent}}, make_code(spec)};
}

/// Delivers the buckets that `writer` produces from each partition of `parent`. Bucket b goes to partition
/// b / `buckets_per_partition`, where the slices are sorted by bucket and then by the partition that wrote them.
NodePtr add_shuffle(const char* name, CallSite site, const NodePtr& parent, Code writer, std::size_t partitions,
                    std::uint32_t buckets_per_partition);

}  // namespace rekindle::detail
