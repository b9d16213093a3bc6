#include "runtime/numerics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <rekindle/error.hpp>

#include "common/log.hpp"
#include "operators/kernels/simd_level.hpp"

namespace rekindle::detail {

Numerics Numerics::detect(bool has_other_ranks, const std::string& saved_level) {
  Numerics numerics{.libm_digest = has_other_ranks ? compute_libm_digest() : 0};
  const auto get_targets = [&](const char* origin, const std::string& level) -> std::int64_t {
    try {
      return get_supported_simd_targets(level);
    } catch (const InputError& error) {
      numerics.error = fmt::format("{}: {}", origin, error.what());
      return 0;
    }
  };
  const char* max_level = std::getenv("REKINDLE_SIMD");
  numerics.simd_targets = get_targets("REKINDLE_SIMD", max_level != nullptr ? max_level : "") &
                          get_targets("the file simd-level in --checkpoint-dir", saved_level);
  return numerics;
}

void agree_on_numerics(const std::vector<Numerics>& ranks, int own_rank) {
  std::int64_t common_targets = ranks[0].simd_targets;
  for (const Numerics& rank : ranks) {
    if (!rank.error.empty()) throw InputError(rank.error);
    common_targets &= rank.simd_targets;
  }
  set_simd_targets(common_targets);

  const auto other =
      std::ranges::find_if(ranks, [&](const Numerics& rank) { return rank.libm_digest != ranks[0].libm_digest; });
  if (own_rank != 0 || other == ranks.end()) return;
  log::warning(
      fmt::format("the C library's exp, log, pow and sin differ in the last bit between ranks 0 and {}, and "
                  "so will tasks that call them; give all ranks the same C library and "
                  "GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX2,-FMA,-FMA4",
                  other - ranks.begin()));
}

}  // namespace rekindle::detail
