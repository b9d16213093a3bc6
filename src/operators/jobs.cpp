#include <fmt/format.h>

#include <rekindle/detail/operators/folds.hpp>

// The parts of actions that are independent of the record type.
namespace rekindle::detail {
namespace {

struct CountPartition {
  void operator()(Scope& scope, auto& values) const { values.push(count_input(scope)); }
};

void run_and_receive(const char* name, CallSite site, const NodePtr& parent, SpecRef spec,
                     const PartitionRange* partitions, const std::function<void(const Payload&)>& receive,
                     std::size_t kept_bytes_per_record) {
  const NodePtr node = add_narrow_node(name, site, parent, spec);
  if (partitions != nullptr) {
    run_node(node, *partitions, receive, kept_bytes_per_record);
  } else {
    run_node(node, make_partition_range(0, parent->partitions), receive, kept_bytes_per_record);
  }
}

}  // namespace

void run_spec(const char* name, CallSite site, const NodePtr& parent, SpecRef spec, const PartitionRange* partitions,
              ReceiveEncoded receive, std::size_t kept_bytes_per_record) {
  const auto receive_payload = [&](const Payload& payload) { receive(payload.bytes.data.get(), payload.records); };
  run_and_receive(name, site, parent, spec, partitions, receive_payload, kept_bytes_per_record);
}

void run_for_side_effects(const NodePtr& node) {
  run_node(node, make_partition_range(0, node->partitions), [](const Payload&) {});
}

void collect_encoded(const char* name, CallSite site, const NodePtr& parent, SpecRef spec,
                     const PartitionRange* partitions, FunctionRef<void(std::size_t)> reserve, ReceiveEncoded receive,
                     std::size_t kept_bytes_per_record) {
  std::vector<Payload> payloads;
  std::size_t record_count = 0;
  const auto buffer_payload = [&](const Payload& payload) {
    payloads.push_back(payload);
    record_count += payload.records;
  };
  run_and_receive(name, site, parent, spec, partitions, buffer_payload, kept_bytes_per_record);
  reserve(record_count);
  for (Payload& payload : payloads) {
    const std::shared_ptr<const char> bytes = std::move(payload.bytes.data);
    receive(bytes.get(), payload.records);
  }
}

Block CountRecords::materialize(Scope& scope) const { return store_record(count_input(scope)); }

std::size_t count_records(CallSite site, const NodePtr& parent) {
  return reduce_partitions<std::uint64_t>("count", site, parent, CountPartition{},
                                          rekindle::bind(std::plus<std::uint64_t>()))
      .value_or(0);
}

std::vector<std::uint64_t> count_by_partition(const char* name, CallSite site, const NodePtr& parent) {
  return collect<std::uint64_t>(name, site, parent, CountRecords{});
}

Block take_from_input(Scope& scope, std::uint64_t max_records, OpenBlock open, WriteBatch write) {
  const UntypedCursorPtr input = open_input(scope, 0, open);
  BlockWriter writer;
  for (std::uint64_t remaining = max_records; remaining > 0;) {
    scope.task.batch_records = std::min(scope.task.batch_records, remaining);
    UntypedBatch batch = input->next_untyped();
    if (batch.size == 0) break;
    batch.size = std::min(batch.size, remaining);
    write(writer, batch);
    remaining -= batch.size;
  }
  return writer.finish();
}

void take_encoded(CallSite site, const NodePtr& parent, std::int64_t count, SpecRef spec, std::uint64_t& max_records,
                  ReceiveEncoded receive, std::size_t kept_bytes_per_record) {
  const auto requested = static_cast<std::uint64_t>(std::max<std::int64_t>(0, count));
  std::uint64_t received = 0;
  const auto receive_missing = [&](const char* bytes, std::uint64_t record_count) {
    const std::uint64_t accepted = std::min(record_count, requested - received);
    receive(bytes, accepted);
    received += accepted;
  };
  for (std::size_t begin = 0, end = 0; received < requested && begin < parent->partitions; begin = end) {
    end = std::min<std::size_t>(parent->partitions, received == 0 ? 4 * begin + (begin == 0) : 2 * begin);
    max_records = requested - received;
    const PartitionRange partitions = make_partition_range(begin, end);
    run_spec("take", site, parent, spec, &partitions, receive_missing, kept_bytes_per_record);
  }
}

PayloadStream::PayloadStream(NodePtr node) : node_(std::move(node)) {}
PayloadStream::~PayloadStream() = default;

const Payload* PayloadStream::next() {
  while (true) {
    while (next_payload_ < payloads_.size()) {
      if (const Payload& payload = payloads_[next_payload_++]; payload.records > 0) return &payload;
    }
    if (next_partition_ == node_->partitions) return nullptr;
    payloads_.clear();
    next_payload_ = 0;
    std::vector<Payload> received;  // stays local until the job has succeeded
    run_node(
        node_, {next_partition_, next_partition_ + 1}, [&](const Payload& payload) { received.push_back(payload); }, 1);
    payloads_ = std::move(received);
    ++next_partition_;
  }
}

void throw_empty_collection(const char* operation) { throw Error(fmt::format("{} of an empty collection", operation)); }

void check_tree_depth(const char* operation, int depth) {
  if (depth < 1) throw InputError(fmt::format("{}: depth must be at least 1, but is {}", operation, depth));
}

}  // namespace rekindle::detail
