#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace rekindle::detail {

/// What a rank's floating-point results depend on besides the program. Each rank sends it to all others at start-up.
struct Numerics {
  std::int64_t simd_targets = 0;
  std::uint64_t libm_digest = 0;
  /// Why this rank's REKINDLE_SIMD is invalid, if it is.
  std::string error;

  /// `saved_level` caps the SIMD level as REKINDLE_SIMD does, unless it is empty.
  static Numerics detect(bool has_other_ranks, const std::string& saved_level);
};

/// Selects the best SIMD level that all `ranks` support. Throws `InputError` on every rank if one has an error.
void agree_on_numerics(const std::vector<Numerics>& ranks, int own_rank);

}  // namespace rekindle::detail
