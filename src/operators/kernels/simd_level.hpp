#pragma once

#include <cstdint>
#include <string>

/// The kernels' results differ in the last bits between SIMD levels, so all ranks of a run use the same level.
namespace rekindle::detail {

/// The name of the level that the kernels use, such as "AVX2". Within `rekindle::run` it is the same on all ranks.
std::string get_simd_level();

/// The Highway targets that this CPU supports, as a bit mask, without those above the level named `max_level` unless
/// that is empty. Throws `InputError` if the kernels are not compiled for a level of that name.
std::int64_t get_supported_simd_targets(const std::string& max_level);

/// Restricts the kernels to `targets`, the intersection of all ranks' masks. No kernel may be running.
void set_simd_targets(std::int64_t targets);

/// A digest of sample results of `exp`, `log`, `pow` and `sin`. The C library selects their code by CPU when the
/// process is loaded, so ranks can compare their selections but cannot change them.
std::uint64_t compute_libm_digest();

}  // namespace rekindle::detail
