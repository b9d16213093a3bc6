#include <fmt/format.h>

#include <rekindle/rdd.hpp>

namespace rekindle {
namespace {

struct RangeSource {
  using Record = std::int64_t;
  static constexpr bool checks_input = true;
  std::int64_t begin;
  std::int64_t step;
  std::uint64_t count;
  std::uint64_t partition_count;

  std::size_t partitions() const { return partition_count; }
  CursorPtr<Record> open(std::size_t partition) const {
    return detail::make_cursor<Record>([*this, next = slice_start(count, partition, partition_count),
                                        end = slice_start(count, partition + 1, partition_count),
                                        values = detail::Array<Record>()]() mutable {
      values.resize(std::min(end - next, detail::Task::current()->batch_records));
      // Unsigned, because the distance from `begin` may exceed the range of a signed integer.
      const auto stride = static_cast<std::uint64_t>(step);
      std::uint64_t value = static_cast<std::uint64_t>(begin) + next * stride;
#pragma GCC unroll 8
      for (Record& record : std::span(values.data(), values.size())) {
        record = static_cast<Record>(value);
        value += stride;
      }
      next += values.size();
      return values.span();
    });
  }
};

}  // namespace

Rdd<std::int64_t> Context::range(std::int64_t begin, std::int64_t end, std::int64_t step,
                                 std::optional<std::int64_t> partitions, CallSite site) const {
  if (step == 0) throw InputError(fmt::format("range({}, {}): step must not be 0", begin, end));
  const __int128 distance = __int128{end} - begin + (step > 0 ? step - 1 : step + 1);
  const auto count = static_cast<std::uint64_t>(std::max<__int128>(0, distance / step));
  const std::size_t partition_count = choose_partitions(partitions, detail::compute_range_partitions(count));
  return source(RangeSource{begin, step, count, partition_count}, "range", site);
}

}  // namespace rekindle
