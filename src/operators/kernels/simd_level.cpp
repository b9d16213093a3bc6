#include "operators/kernels/simd_level.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <strings.h>

#include <bit>
#include <cmath>
#include <rekindle/error.hpp>
#include <rekindle/kernels.hpp>

#include "operators/kernels/common.hpp"

#include <hwy/targets.h>

namespace rekindle::detail {
namespace {

/// Highway gives the newer targets the lower bits.
std::int64_t get_targets_up_to(const std::string& level) {
  std::vector<const char*> names;
  for (std::int64_t targets = HWY_TARGETS; targets != 0; targets &= targets - 1) {
    const std::int64_t target = targets & -targets;
    names.push_back(hwy::TargetName(target));
    if (strcasecmp(names.back(), level.c_str()) == 0) return ~(target - 1);
  }
  throw InputError(fmt::format("unknown SIMD level '{}'; expected one of {}", level, fmt::join(names, ", ")));
}

}  // namespace

std::string get_simd_level() { return kernels::instruction_set(); }

std::int64_t get_supported_simd_targets(const std::string& max_level) {
  // Detected once, because Highway reports the restricted mask after `set_simd_targets`.
  static const std::int64_t supported = hwy::SupportedTargets();
  return max_level.empty() ? supported : supported & get_targets_up_to(max_level);
}

void set_simd_targets(std::int64_t targets) {
  // After hwy::DisableTargets, each call of hwy::SupportedTargets would reset the dispatch to the best target.
  hwy::SetSupportedTargetsForTest(targets);
}

std::uint64_t compute_libm_digest() {
  // The variants with and without FMA differ in about one result in a thousand.
  constexpr int sample_count = 4096;
  std::uint64_t digest = 0;
  for (int index = 1; index <= sample_count; ++index) {
    const double x = index / 401.0;
    for (const double result : {std::exp(x), std::log(x), std::pow(x, 1.7), std::sin(x)}) {
      digest = digest * 1'000'003 + std::bit_cast<std::uint64_t>(result);
    }
  }
  return digest;
}

}  // namespace rekindle::detail
