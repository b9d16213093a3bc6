// Jobs for tests/cli/test_memory.py. Usage: test-memory SCENARIO [ARGS]
#include <malloc.h>

#include <filesystem>
#include <map>
#include <numeric>
#include <rekindle/rekindle.hpp>
#include <thread>

namespace rk = rekindle;

namespace {

using Int = std::int64_t;
using Pair = std::pair<Int, Int>;

Int parse_argument(const rk::Context& ctx, std::size_t index) { return std::stoll(ctx.args().at(index)); }

/// Record i is (i * 48271 % keys, i).
rk::Rdd<Pair> make_pairs(rk::Context& ctx, Int count, Int keys, Int partitions = 4) {
  return ctx.range(0, count, 1, partitions).map([keys](Int i) { return Pair(i * 48271 % keys, i); });
}

/// Prints the count, a sum that ignores the order of records, and one that does not.
void print_digest(const rk::Rdd<Pair>& records) {
  using Digest = std::array<std::uint64_t, 3>;
  const auto add = [](Digest& digest, const Pair& record) {
    const std::uint64_t value = static_cast<std::uint64_t>(record.first + 1) * (record.second + 1);
    digest = {digest[0] + 1, digest[1] + value, digest[2] + value * digest[0]};
  };
  const auto merge = [](const Digest& a, const Digest& b) {
    return Digest{a[0] + b[0], a[1] + b[1], a[2] + b[2] + a[0] * b[1]};
  };
  const Digest digest = records.aggregate(Digest{}, add, merge);
  std::cout << digest[0] << ' ' << digest[1] << ' ' << digest[2] << '\n';
}

rk::Rdd<Pair> group_sums(const rk::Rdd<Pair>& input, const rk::Partitioner<Int>& by) {
  return input.group_by_key(by).map([](const auto& group) {
    return Pair(group.first, group.second.back() - group.second.front() + std::ssize(group.second));
  });
}

/// Sends every key to one of so many partitions that each is a single bucket.
struct SkewedPartitioner {
  std::size_t partitions() const { return 256; }
  std::size_t operator()(Int) const { return 3; }
};

/// Arguments: records, keys, and target partitions or -1 for `SkewedPartitioner`.
void operators(rk::Context& ctx) {
  const auto input = make_pairs(ctx, parse_argument(ctx, 1), parse_argument(ctx, 2));
  const auto partitions =
      parse_argument(ctx, 3) > 0 ? rk::Partitioner<Int>(parse_argument(ctx, 3)) : SkewedPartitioner{};
  print_digest(input.sort_by_key(true, std::abs(parse_argument(ctx, 3))));
  print_digest(input.reduce_by_key(std::plus<>(), partitions));
  print_digest(
      input.map_groups([](Int, rk::Records<Int>& values) { return std::ranges::distance(values); }, partitions));
  print_digest(make_pairs(ctx, 3, 3).join(input, partitions).map([](const auto& joined) { return joined.second; }));
}

void groups(rk::Context& ctx) {
  print_digest(group_sums(make_pairs(ctx, parse_argument(ctx, 1), parse_argument(ctx, 2)), 3));
}

void huge_key(rk::Context& ctx) {
  const auto input = make_pairs(ctx, 20'000'000, 1);
  print_digest(input.map_groups([](Int, rk::Records<Int>& values) { return std::ranges::distance(values); }));
  print_digest(group_sums(input, {}));
}

/// After a 256 by 256 shuffle, how many files the workers have open in the scratch directory, at most.
void files(rk::Context& ctx) {
  const auto shuffled = make_pairs(ctx, 500'000, 500'009, 256).partition_by(256);
  const auto count_files = [](rk::Records<Pair>&, const std::string& scratch) {
    Int count = 0;
    std::error_code closed;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd"))
      count += read_symlink(entry, closed).string().starts_with(scratch) ? 1 : 0;
    return count;
  };
  std::cout << std::ranges::max(shuffled.run_job(count_files, ctx.options().scratch)) << '\n';
}

/// Broadcasts, shuffles and collects one record of the given size.
void big_record(rk::Context& ctx) {
  const auto checksum = [](std::string_view bytes) {
    return std::to_string(bytes.size()) + ':' + std::to_string(std::hash<std::string_view>{}(bytes));
  };
  std::string bytes(parse_argument(ctx, 1), 0);
  for (std::size_t i = 0; i < bytes.size(); i += 1 + i % 4099) bytes[i] = static_cast<char>(i * 31);
  std::cout << checksum(bytes) << '\n';
  const auto shared = ctx.broadcast(std::move(bytes));
  // The record starts in partition 1 and ends in partition 0, which is on another worker.
  const auto made =
      ctx.range(0, 1, 1, 2).map([](Int, const auto& shared) { return std::pair(0, rk::Text(*shared)); }, shared);
  std::cout << checksum(made.partition_by(1).collect().at(0).second) << '\n';
}

void collect(rk::Context& ctx) {
  std::cout << make_pairs(ctx, parse_argument(ctx, 1), 7, parse_argument(ctx, 2)).collect().size() << '\n';
}

/// Prints the number of records in a cached RDD of the given size in MB.
void cache_megabytes(rk::Context& ctx) {
  const auto make_row = [](Int) { return rk::Row(1024); };
  const auto rows =
      ctx.range(0, parse_argument(ctx, 1) * 128, 1, 64).map(make_row).persist(rk::StorageLevel::memory_and_disk);
  std::cout << rows.count() << '\n';
}

/// For each storage level: how many records two counts evaluate.
void levels(rk::Context& ctx) {
  static std::atomic<Int> evaluated;
  for (const auto level : {rk::StorageLevel::none, rk::StorageLevel::memory, rk::StorageLevel::memory_and_disk,
                           rk::StorageLevel::disk, rk::StorageLevel::replicated}) {
    const std::uint64_t spilled_before = ctx.metrics().spilled_bytes;
    const auto kept = make_pairs(ctx, 100'000, 7).filter([](const Pair&) { return ++evaluated > 0; }).persist(level);
    evaluated = 0;
    print_digest(kept);
    print_digest(kept);
    std::cout << (evaluated > 100'000 ? "recomputed " : "kept ")
              << (ctx.metrics().spilled_bytes > spilled_before ? "disk" : "ram") << '\n';
  }
}

/// Caches far more than the budget in all, but holds only one handle at a time.
void dropped_handles(rk::Context& ctx) {
  for (int iteration = 0; iteration < 20; ++iteration)
    make_pairs(ctx, 250'000, 1000).partition_by(4).persist(rk::StorageLevel::memory_and_disk).count();
}

/// A loop of shuffles that keeps a handle to its latest state only.
void shuffle_iterations(rk::Context& ctx) {
  auto state = make_pairs(ctx, 2000, 2003);
  for (Int iteration = 0; iteration < parse_argument(ctx, 1); ++iteration) {
    state = state.map([](const Pair& p) { return Pair((p.first + 1) % 2003, p.second); }).reduce_by_key(std::plus<>());
    state.count();
  }
  print_digest(state);
}

/// Prints the total of large results that the driver is slow to take, and the most MB left on a worker's heap.
void slow_driver(rk::Context& ctx) {
  const auto numbers = ctx.range(0, 8, 1, 8);
  const auto fill = [](rk::Row& row, Int) { row.assign(4'000'000, 1); };
  const auto merge = [](rk::Row& total, rk::RowView part) {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    total.push_back(std::accumulate(part.begin(), part.end(), 0.0));
  };
  const rk::Row totals = numbers.aggregate(rk::Row(), fill, merge);
  std::cout << static_cast<Int>(std::accumulate(totals.begin(), totals.end(), 0.0)) << ' '
            << numbers.map([](Int) { return mallinfo2().uordblks >> 20; }).max() << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  return rk::run(argc, argv, [](rk::Context& ctx) {
    const std::map<std::string, void (*)(rk::Context&)> scenarios{{"operators", operators},
                                                                  {"groups", groups},
                                                                  {"huge-key", huge_key},
                                                                  {"files", files},
                                                                  {"big-record", big_record},
                                                                  {"collect", collect},
                                                                  {"cache-megabytes", cache_megabytes},
                                                                  {"slow-driver", slow_driver},
                                                                  {"levels", levels},
                                                                  {"dropped-handles", dropped_handles},
                                                                  {"shuffle-iterations", shuffle_iterations}};
    scenarios.at(ctx.args().at(0))(ctx);
    std::cerr << "spilled=" << ctx.metrics().spilled_bytes << '\n';
  });
}
