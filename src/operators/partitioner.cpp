#include <fmt/format.h>

#include <rekindle/partitioner.hpp>

namespace rekindle::detail {

std::string make_partitioner_identity(std::uint32_t factory, const std::string& bytes) {
  return std::to_string(factory) + ':' + bytes;
}

Partitioning make_hash_partitioning(std::int64_t partition_count) {
  return {validate_partition_count(partition_count), nullptr, {}};
}

Partitioning choose_hash_partitioning(std::optional<std::int64_t> requested_count, PartitionId default_count) {
  return make_hash_partitioning(requested_count.value_or(std::max<PartitionId>(1, default_count)));
}

Partitioning make_custom_partitioning(CallSite site, std::int64_t partition_count, std::uint32_t factory,
                                      const void* custom, std::string (*encode)(const void*)) {
  Partitioning partitioning = make_hash_partitioning(partition_count);
  Code code = encode_code(factory, custom, encode);
  partitioning.identity = make_partitioner_identity(code.factory, code.bytes);
  partitioning.custom = add_node({.name = "partitioner",
                                  .site = site,
                                  .code = std::move(code),
                                  .kind = NodeKind::value,
                                  .driver = get_active_driver()});
  return partitioning;
}

Partitioning resolve_partitioning(const Partitioning& requested, std::initializer_list<const NodePtr*> inputs) {
  if (requested.partitions != 0) return requested;
  std::vector<NodePtr> nodes;
  for (const NodePtr* input : inputs) nodes.push_back(*input);
  return choose_default_partitioning(nodes);
}

void throw_partition_out_of_range(std::size_t partition, PartitionId partition_count) {
  throw Error(fmt::format("the partitioner returned {}, but there are {} partitions",
                          static_cast<std::int64_t>(partition), partition_count));
}

RouterBase::RouterBase() = default;
RouterBase::RouterBase(const Partitioning& partitioning, std::uint32_t buckets_per_partition)
    : partition_count_(partitioning.partitions),
      buckets_per_partition_(buckets_per_partition),
      custom_node_(partitioning.custom) {}
RouterBase::RouterBase(std::uint32_t bucket_count) : buckets_per_partition_(bucket_count) {}
RouterBase::RouterBase(const RouterBase&) = default;
RouterBase& RouterBase::operator=(const RouterBase&) = default;
RouterBase::~RouterBase() = default;

void RouterBase::save(OutputArchive& archive) const {
  if (custom_node_) record_value_use(custom_node_);
  const NodeId custom_id = custom_node_ && !omit_transient_value() ? custom_node_->id : NodeId{0};
  archive(partition_count_, buckets_per_partition_, custom_id);
}

void RouterBase::load(InputArchive& archive) {
  NodeId custom_id = 0;
  archive(partition_count_, buckets_per_partition_, custom_id);
  if (custom_id != 0) custom_ = Task::current()->value(custom_id);
}

}  // namespace rekindle::detail
