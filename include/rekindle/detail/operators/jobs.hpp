#pragma once

#include <rekindle/detail/operators/inputs.hpp>
#include <rekindle/detail/operators/nodes.hpp>

// Running jobs, and the actions that return records to the driver.
namespace rekindle::detail {

/// Receives `record_count` encoded records.
using ReceiveEncoded = FunctionRef<void(const char* bytes, std::uint64_t record_count)>;

/// Runs `spec` on `partitions` of `parent`, or on all if that is null, and passes its output to `receive` in partition
/// order. `kept_bytes_per_record` is as for `run_node`.
void run_spec(const char* name, CallSite site, const NodePtr& parent, SpecRef spec, const PartitionRange* partitions,
              ReceiveEncoded receive, std::size_t kept_bytes_per_record);
/// Computes all partitions of `node` and discards the output.
void run_for_side_effects(const NodePtr& node);

/// Runs `spec`, which materialises records of type R from `partitions` of `parent`, and passes views of them to
/// `receive` in order.
template <class R, class Receive>
void run_action(const char* name, CallSite site, const NodePtr& parent, SpecRef spec, PartitionRange partitions,
                Receive receive, std::size_t kept_bytes_per_record = 0) {
  const auto decode_all = [&](const char* bytes, std::uint64_t count) { for_each_encoded<R>(bytes, count, receive); };
  run_spec(name, site, parent, spec, &partitions, decode_all, kept_bytes_per_record);
}

/// As `run_action`, on all partitions.
template <class R, class Receive>
void run_on_all_partitions(const char* name, CallSite site, const NodePtr& parent, SpecRef spec, Receive receive,
                           std::size_t kept_bytes_per_record = 0) {
  const auto decode_all = [&](const char* bytes, std::uint64_t count) { for_each_encoded<R>(bytes, count, receive); };
  run_spec(name, site, parent, spec, nullptr, decode_all, kept_bytes_per_record);
}

/// As `run_spec`, but buffers the output. Then it calls `reserve` with the total record count, and frees each buffer
/// after passing it to `receive`.
void collect_encoded(const char* name, CallSite site, const NodePtr& parent, SpecRef spec,
                     const PartitionRange* partitions, FunctionRef<void(std::size_t)> reserve, ReceiveEncoded receive,
                     std::size_t kept_bytes_per_record);

/// As `run_spec`, but returns the records.
template <class T>
std::vector<T> collect(const char* name, CallSite site, const NodePtr& parent, SpecRef spec,
                       const PartitionRange* partitions = nullptr) {
  std::vector<T> records;
  const auto reserve = [&](std::size_t count) {
    records.reserve(count);
    if constexpr (!std::is_same_v<T, bool>) prefer_huge_pages(records.data(), count * sizeof(T));
  };
  const auto append_records = [&](const char* bytes, std::uint64_t count) {
    if constexpr (Flat<T>) {
      const auto* first = reinterpret_cast<const T*>(bytes);
      records.insert(records.end(), first, first + count);
    } else {
      for_each_encoded<T>(bytes, count, [&](View<T>&& record) { records.push_back(own<T>(std::move(record))); });
    }
  };
  collect_encoded(name, site, parent, spec, partitions, reserve, append_records, sizeof(T));
  return records;
}

/// Materialises a partition unchanged, without a copy if it is stored.
template <class T>
struct Fetch {
  Block materialize(Scope& scope) const { return materialize_input<T>(scope); }
};

template <class T>
std::vector<T> collect_all(CallSite site, const NodePtr& parent) {
  return collect<T>("collect", site, parent, Fetch<T>{});
}

/// Materialises one record per partition: the result of `function`.
template <class T, class R, class Fn>
struct Summarize {
  Fn function;

  Block materialize(Scope& scope) const {
    Records<T> records = read_input<T>(scope);
    if constexpr (std::is_same_v<decltype(function(records)), R>) {
      return store_record<R>(function(records));
    } else {
      BlockWriter writer;
      writer.add<R>(function(records));
      return writer.finish();
    }
  }
};

/// Returns the result of `function`, which takes `Records<T>&`, for each partition.
template <class T, class Fn>
auto summarize(const char* name, CallSite site, const NodePtr& parent, Fn function) {
  using R = Owned<decltype(function(std::declval<Records<T>&>()))>;
  return collect<R>(name, site, parent, Summarize<T, R, Fn>{std::move(function)});
}

/// Materialises the record count of a partition of any record type, as one `std::uint64_t`.
struct CountRecords {
  Block materialize(Scope& scope) const;
};

std::size_t count_records(CallSite site, const NodePtr& parent);
std::vector<std::uint64_t> count_by_partition(const char* name, CallSite site, const NodePtr& parent);

/// Stores the first `max_records` records of the first input, and computes no more than those.
Block take_from_input(Scope& scope, std::uint64_t max_records, OpenBlock open, WriteBatch write);

template <class T>
struct Take {
  std::uint64_t max_records;
  Block materialize(Scope& scope) const { return take_from_input(scope, max_records, open_block<T>, write_batch<T>); }
};

/// Passes the first `count` records of `parent` to `receive`, running jobs on growing ranges of partitions. Before each
/// job, it sets `max_records`, which is the member of `spec`, to the number of records that are still missing.
void take_encoded(CallSite site, const NodePtr& parent, std::int64_t count, SpecRef spec, std::uint64_t& max_records,
                  ReceiveEncoded receive, std::size_t kept_bytes_per_record);

template <class T>
std::vector<T> take_impl(CallSite site, const NodePtr& parent, std::int64_t count) {
  std::vector<T> records;
  const auto append_records = [&](const char* bytes, std::uint64_t record_count) {
    for_each_encoded<T>(bytes, record_count, [&](View<T>&& record) { records.push_back(own<T>(std::move(record))); });
  };
  Take<T> spec{};
  take_encoded(site, parent, count, spec, spec.max_records, append_records, sizeof(T));
  return records;
}

[[noreturn]] void throw_empty_collection(const char* operation);

/// Calls `function` with each record, or once with all of them if `ByPartition`.
template <class T, class Fn, bool ByPartition>
struct ForEach {
  Fn function;

  Block materialize(Scope& scope) const {
    Records<T> records = read_input<T>(scope);
    if constexpr (ByPartition) {
      function(records);
    } else {
      records.for_each(function);
    }
    return {};
  }
};

template <class T, bool ByPartition, class Fn>
void foreach_impl(const char* name, CallSite site, const NodePtr& parent, Fn function) {
  run_for_side_effects(add_side_effect_node(name, site, parent, ForEach<T, Fn, ByPartition>{std::move(function)}));
}

/// Transfers the partitions of a node to the driver on demand, with one job per partition.
class PayloadStream {
 public:
  explicit PayloadStream(NodePtr node);
  ~PayloadStream();

  /// Returns the next payload that has records, valid until the next call, or null at the end.
  const Payload* next();

 private:
  NodePtr node_;
  PartitionId next_partition_ = 0;
  std::vector<Payload> payloads_;
  std::size_t next_payload_ = 0;
};

/// The cursor of `to_local_iterator`.
template <class T>
class LocalCursor final : public Cursor<T> {
 public:
  explicit LocalCursor(NodePtr node) : payloads_(std::move(node)) {}

 private:
  [[gnu::noinline]] std::span<const View<T>> fetch() override {
    views_.clear();
    const Payload* const payload = payloads_.next();
    if (payload == nullptr) return {};
    if constexpr (Flat<T>) {
      return {reinterpret_cast<const T*>(payload->bytes.data.get()), payload->records};
    } else {
      for_each_encoded<T>(payload->bytes.data.get(), payload->records,
                          [&](View<T>&& record) { views_.push(std::move(record)); });
      return views_.span();
    }
  }

  PayloadStream payloads_;
  Array<View<T>> views_;
};

}  // namespace rekindle::detail
