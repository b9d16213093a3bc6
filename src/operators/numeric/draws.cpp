#include <fmt/format.h>

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <numeric>
#include <ranges>
#include <rekindle/detail/operators/draws.hpp>
#include <rekindle/error.hpp>

namespace rekindle::detail {
namespace {

constexpr double max_rate = 1e12;

/// A draw from a unimodal distribution on [min_value, max_value] in which k + 1 is `ratio(k)` times as likely as k.
/// Values whose probability relative to that of `mode` is below double precision are omitted.
template <class Ratio>
std::uint64_t draw_unimodal(double mode, std::uint64_t min_value, std::uint64_t max_value, Ratio ratio,
                            Random& random) {
  constexpr double negligible = 1e-20;
  std::uint64_t first = std::clamp(static_cast<std::uint64_t>(mode), min_value, max_value);
  const std::uint64_t middle = first;
  boost::container::small_vector<double, 64> weights{1};
  while (first > min_value && weights.back() > negligible) {
    weights.push_back(weights.back() / ratio(static_cast<double>(--first)));
  }
  std::ranges::reverse(weights);
  for (std::uint64_t k = middle; k < max_value && weights.back() > negligible; ++k) {
    weights.push_back(weights.back() * ratio(static_cast<double>(k)));
  }
  std::partial_sum(weights.begin(), weights.end(), weights.begin());
  return first +
         (std::upper_bound(weights.begin(), weights.end() - 1, random.uniform() * weights.back()) - weights.begin());
}

/// The number of `draw_count` draws from `size` + `other_size` records that select one of the first `size`. Its
/// distribution is binomial with replacement, and otherwise hypergeometric.
std::uint64_t draw_partition_count(std::uint64_t size, std::uint64_t other_size, std::uint64_t draw_count,
                                   bool with_replacement, Random& random) {
  if (other_size == 0) return draw_count;
  const auto population = static_cast<double>(size);
  const auto other_population = static_cast<double>(other_size);
  const auto draws = static_cast<double>(draw_count);
  const auto ratio = [&](double k) {
    return (draws - k) / (k + 1) *
           (with_replacement ? population / other_population : (population - k) / (other_population - draws + k + 1));
  };
  const auto min_value = with_replacement ? 0 : draw_count - std::min(draw_count, other_size);
  const auto max_value = with_replacement ? draw_count : std::min(draw_count, size);
  return draw_unimodal(draws * population / (population + other_population), min_value, max_value, ratio, random);
}

}  // namespace

void check_fraction(bool with_replacement, double fraction) {
  const double max_fraction = with_replacement ? max_rate : 1;
  if (fraction >= 0 && fraction <= max_fraction) return;
  throw InputError(fmt::format("a sampling fraction {} replacement must be from 0 to {:g}, not {}",
                               with_replacement ? "with" : "without", max_fraction, fraction));
}

std::vector<double> compute_split_boundaries(const std::vector<double>& weights) {
  std::vector<double> boundaries(weights.size() + 1);
  std::partial_sum(weights.begin(), weights.end(), boundaries.begin() + 1);
  const double total = boundaries.back();
  if (!(total > 0 && std::isfinite(total)) || std::ranges::min(weights) < 0) {
    throw InputError("random_split needs finite weights that are nonnegative and not all 0");
  }
  for (double& boundary : boundaries) boundary /= total;
  return boundaries;
}

std::uint64_t Quota::draw_with_replacement(Random& random) {
  const auto end = static_cast<double>(records);
  std::uint64_t copies = 0;
  // The minimum of the remaining draws, which are uniform on the interval after the previous draw.
  const auto advance = [&] {
    gap -= (end - gap) * std::expm1(-random.exponential() / static_cast<double>(draw_count - copies));
  };
  if (gap < 0) {
    gap = 0;
    advance();
  }
  while (gap < 1 && ++copies < draw_count) advance();
  return records == 1 ? draw_count : copies;
}

std::vector<StratumQuota> make_stratum_quotas(std::span<const std::uint64_t> stratum_sizes) {
  std::vector<StratumQuota> quotas;
  for (std::size_t stratum = 0; stratum < stratum_sizes.size(); ++stratum) {
    if (stratum_sizes[stratum] > 0) quotas.push_back({stratum, stratum_sizes[stratum]});
  }
  return quotas;
}

void allocate_draws(std::vector<std::vector<StratumQuota>>& by_partition, std::size_t strata,
                    const std::function<std::uint64_t(std::size_t, std::uint64_t)>& draw_count, bool with_replacement,
                    Random& random) {
  std::vector<std::size_t> starts(strata + 2);
  for (const StratumQuota& quota : std::views::join(by_partition)) ++starts[quota.stratum + 2];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<StratumQuota*> by_stratum(starts.back());
  for (StratumQuota& quota : std::views::join(by_partition)) by_stratum[starts[quota.stratum + 1]++] = &quota;

  for (std::size_t stratum = 0; stratum < strata; ++stratum) {
    const auto quotas = std::span(by_stratum).subspan(starts[stratum], starts[stratum + 1] - starts[stratum]);
    std::uint64_t other_size = 0;
    for (const StratumQuota* quota : quotas) other_size += quota->records;
    std::uint64_t remaining_draws = draw_count(stratum, other_size);
    if (!with_replacement) remaining_draws = std::min(remaining_draws, other_size);
    for (StratumQuota* quota : quotas) {
      other_size -= quota->records;
      quota->draw_count = draw_partition_count(quota->records, other_size, remaining_draws, with_replacement, random);
      remaining_draws -= quota->draw_count;
    }
  }
  for (auto& quotas : by_partition)
    std::erase_if(quotas, [](const StratumQuota& quota) { return quota.draw_count == 0; });
}

}  // namespace rekindle::detail
