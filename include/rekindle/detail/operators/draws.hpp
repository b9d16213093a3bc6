#pragma once

#include <cstdint>
#include <functional>
#include <rekindle/random.hpp>
#include <span>
#include <vector>

// The arithmetic of sampling: how many copies of each record to keep.
namespace rekindle::detail {

/// Throws `InputError` unless the fraction is from 0 to 1, or with replacement at least 0.
void check_fraction(bool with_replacement, double fraction);

/// Returns boundaries from 0 to 1, in steps proportional to `weights`. Throws `InputError` unless those are at least 0
/// and not all 0.
std::vector<double> compute_split_boundaries(const std::vector<double>& weights);

/// Independent draws, one for each record.
class RateDraws {
 public:
  RateDraws(std::uint64_t seed, std::uint64_t partition) : random_(seed, partition), gap_(random_.exponential()) {}

  /// Whether a uniform draw is in [`low`, `high`).
  bool draw_in_range(double low, double high) {
    const double draw = random_.uniform();
    return (draw >= low) & (draw < high);
  }

  /// Returns the number of arrivals of a Poisson process in its next `rate` units of time.
  std::uint64_t draw_poisson(double rate) {
    std::uint64_t copies = 0;
    for (gap_ -= rate; gap_ < 0; gap_ += random_.exponential()) ++copies;
    return copies;
  }

 private:
  Random random_;
  double gap_;
};

/// Exactly `draw_count` draws among `records` records, made one record at a time.
struct Quota {
  std::uint64_t records = 0;
  std::uint64_t draw_count = 0;
  double gap = -1;  ///< with replacement: the distance in records to the next draw, or negative if undecided

  /// Returns the number of copies of the next record.
  std::uint64_t next(bool with_replacement, Random& random) {
    if (draw_count == 0 || records == 0) return 0;
    std::uint64_t copies = 0;
    if (!with_replacement) {
      copies = random.uniform_integer(records) < draw_count;
    } else if (gap < 1) {
      copies = draw_with_replacement(random);
    }
    --records;
    draw_count -= copies;
    gap -= 1;
    return copies;
  }

 private:
  std::uint64_t draw_with_replacement(Random& random);
};

/// The record count of one stratum in one partition, and the number of draws allocated to those records.
struct StratumQuota {
  std::uint64_t stratum = 0;
  std::uint64_t records = 0;
  std::uint64_t draw_count = 0;
};

/// Returns a quota without draws for each stratum that has records.
std::vector<StratumQuota> make_stratum_quotas(std::span<const std::uint64_t> stratum_sizes);

/// Allocates `get_draw_count(stratum, record_count)` draws to each stratum's quotas, with the distribution of drawing
/// from all their records together. Removes the quotas that get none.
void allocate_draws(std::vector<std::vector<StratumQuota>>& by_partition, std::size_t stratum_count,
                    const std::function<std::uint64_t(std::size_t, std::uint64_t)>& get_draw_count,
                    bool with_replacement, Random& random);

}  // namespace rekindle::detail
