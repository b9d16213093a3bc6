#define XXH_INLINE_ALL
#include <xxhash.h>

#include <rekindle/detail/serialization/keys.hpp>

#include "memory/memory.hpp"

namespace rekindle::detail {

std::uint64_t hash_long_bytes(const char* data, std::size_t size, std::uint64_t seed) {
  return mix_bits(XXH3_64bits(data, size) + seed);
}

std::uint64_t checksum(const Block& block) {
  XXH3_state_t state;
  XXH3_INITSTATE(&state);
  XXH3_64bits_reset(&state);
  for (const Slice& slice : block) XXH3_64bits_update(&state, pin(slice).get(), slice.size_bytes);
  return mix_bits(XXH3_64bits_digest(&state) + count_block_records(block)) | 1;
}

}  // namespace rekindle::detail
