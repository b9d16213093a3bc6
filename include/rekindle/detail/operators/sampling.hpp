#pragma once

#include <rekindle/detail/operators/draws.hpp>
#include <rekindle/detail/operators/jobs.hpp>
#include <rekindle/detail/operators/narrow.hpp>

namespace rekindle::detail {

/// Produces each record `get_copy_count(record)` times.
template <class T, class GetCopyCount>
CursorPtr<T> make_repeat_cursor(Scope& scope, GetCopyCount get_copy_count) {
  return make_cursor<T>([&task = scope.task, input = read_input<T>(scope), get_copy_count = std::move(get_copy_count),
                         pending_copies = std::uint64_t{0}, output = Array<View<T>>()]() mutable {
    const std::size_t limit = task.batch_records;
    std::size_t size = 0;
    while (size == 0 && !input.peek().empty()) {
      const auto records = input.peek();
      output.resize(limit);
      std::size_t index = 0;
      for (; index < records.size() && size < limit; index += pending_copies == 0) {
        if (pending_copies == 0) pending_copies = get_copy_count(records[index]);
        for (; pending_copies > 0 && size < limit; --pending_copies) output[size++] = records[index];
      }
      input.skip(index);
    }
    return std::span<const View<T>>(output.data(), size);
  });
}

/// A `Strata` type maps each record to the index of a stratum, and has a sampling fraction for each. This one has a
/// single stratum.
struct OneStratum {
  double only_fraction = 0;

  std::size_t size() const { return 1; }
  std::size_t operator()(const auto&) const { return 0; }
  double get_fraction(std::size_t) const { return only_fraction; }
};

template <class T, class Strata>
struct SampleByRate {
  Strata strata;
  bool with_replacement;
  std::uint64_t seed;
  double low = 0;  ///< without replacement, a record is kept if its draw is in [`low`, its fraction)

  CursorPtr<T> open(Scope& scope) const {
    RateDraws draws(seed, scope.partition);
    if (with_replacement) {
      return make_repeat_cursor<T>(scope, [this, draws](Arg<T> record) mutable {
        return draws.draw_poisson(strata.get_fraction(strata(record)));
      });
    }
    return make_filter_cursor<T>(scope, [this, draws](Arg<T> record) mutable {
      return draws.draw_in_range(low, strata.get_fraction(strata(record)));
    });
  }
};

template <class T, class Strata>
struct SampleExactly {
  Strata strata;
  bool with_replacement;
  std::uint64_t seed;
  std::vector<std::vector<StratumQuota>> stratum_quotas = {};  ///< by partition

  CursorPtr<T> open(Scope& scope) const {
    std::vector<Quota> quotas(strata.size());
    for (const StratumQuota& quota : stratum_quotas[scope.partition])
      quotas[quota.stratum] = {quota.records, quota.draw_count};
    return make_repeat_cursor<T>(
        scope, [this, random = Random(seed, scope.partition), remaining = std::move(quotas)](Arg<T> record) mutable {
          return remaining[strata(record)].next(with_replacement, random);
        });
  }
};

/// The driver's random stream, which differs from that of every partition.
inline constexpr std::uint64_t driver_stream = ~std::uint64_t{0};

/// Counts the records of each partition, and allocates `count` draws to them. Throws `InputError` if it is negative.
std::vector<std::vector<StratumQuota>> allocate_sample(CallSite site, const NodePtr& parent, bool with_replacement,
                                                       std::int64_t count, Random& random);

template <class T>
std::vector<T> take_sample_impl(CallSite site, const NodePtr& parent, bool with_replacement, std::int64_t count,
                                std::uint64_t seed) {
  Random random(seed, driver_stream);
  const SampleExactly<T, OneStratum> spec{
      {}, with_replacement, seed, allocate_sample(site, parent, with_replacement, count, random)};
  std::vector<T> records = collect<T>("take_sample", site, parent, spec);
  for (std::size_t i = 1; i < records.size(); ++i) {
    std::iter_swap(records.begin() + i, records.begin() + random.uniform_integer(i + 1));
  }
  return records;
}

/// Samples exactly ceil(fraction * record count) records of each stratum, after a job that counts them.
template <class T, class Strata>
Rdd<T> sample_strata_exactly(const char* name, CallSite site, const NodePtr& parent,
                             const SampleExactly<T, Strata>& initial_spec) {
  const auto allocate_quotas = [name, site, parent](SampleExactly<T, Strata>& spec) {
    const auto count_strata = [](Records<T>& records, const Strata& strata) {
      std::vector<decltype(strata.size())> sizes(strata.size());
      records.for_each([&](Arg<T> record) { ++sizes[strata(record)]; });
      return make_stratum_quotas(sizes);
    };
    const auto get_draw_count = [&](std::size_t stratum, std::uint64_t record_count) {
      return static_cast<std::uint64_t>(
          std::ceil(spec.strata.get_fraction(stratum) * static_cast<double>(record_count)));
    };
    Random random(spec.seed, driver_stream);
    spec.stratum_quotas = summarize<T>(name, site, parent, rekindle::bind(count_strata, spec.strata));
    allocate_draws(spec.stratum_quotas, spec.strata.size(), get_draw_count, spec.with_replacement, random);
  };
  return derive_lazily<T>(name, site, parent, initial_spec, allocate_quotas, true);
}

}  // namespace rekindle::detail
