#pragma once

#include <xxhash.h>

#include <cstdint>
#include <string_view>

namespace rekindle::checkpoint {

/// XXH3-64. It is part of the stored format.
inline std::uint64_t compute_digest(std::string_view bytes, std::uint64_t seed = 0) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

inline std::uint64_t compute_digest(std::uint64_t value, std::uint64_t seed) {
  return XXH3_64bits_withSeed(&value, sizeof value, seed);
}

}  // namespace rekindle::checkpoint
