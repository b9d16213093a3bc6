#include "io/hdf5/codecs/chunk_codecs.hpp"

#include <blosc.h>
#include <bzlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <cerrno>
#include <limits>

extern "C" {
#include <lzf.h>
}

namespace rekindle::hdf5 {
namespace {

using Input = std::span<const std::byte>;
using Output = std::span<std::byte>;
using enum DecompressStatus;

/// liblzf and libbz2 take 32-bit sizes.
unsigned clamp_size(std::size_t bytes) { return std::min<std::size_t>(bytes, std::numeric_limits<unsigned>::max()); }

DecompressStatus decompress_lzf(Input input, Output output, std::size_t& output_bytes) {
  output_bytes = lzf_decompress(input.data(), clamp_size(input.size()), output.data(), clamp_size(output.size()));
  if (output_bytes > 0) return ok;
  return errno == E2BIG ? output_too_small : corrupt;
}

DecompressStatus decompress_bzip2(Input input, Output output, std::size_t& output_bytes) {
  unsigned length = clamp_size(output.size());
  char* const source = const_cast<char*>(reinterpret_cast<const char*>(input.data()));
  const int status = BZ2_bzBuffToBuffDecompress(reinterpret_cast<char*>(output.data()), &length, source,
                                                clamp_size(input.size()), /*small=*/0, /*verbosity=*/0);
  output_bytes = length;
  if (status == BZ_OK) return ok;
  return status == BZ_OUTBUFF_FULL ? output_too_small : corrupt;
}

DecompressStatus decompress_zstd(Input input, Output output, std::size_t& output_bytes) {
  output_bytes = ZSTD_decompress(output.data(), output.size(), input.data(), input.size());
  if (ZSTD_isError(output_bytes) == 0) return ok;
  return ZSTD_getErrorCode(output_bytes) == ZSTD_error_dstSize_tooSmall ? output_too_small : corrupt;
}

DecompressStatus decompress_blosc(Input input, Output output, std::size_t& output_bytes) {
  if (blosc_cbuffer_validate(input.data(), input.size(), &output_bytes) != 0) return corrupt;
  if (output_bytes > output.size()) return output_too_small;
  return blosc_decompress_ctx(input.data(), output.data(), output_bytes, /*numinternalthreads=*/1) > 0 ? ok : corrupt;
}

}  // namespace

DecompressStatus rekindle_decompress_chunk(Codec codec, Input input, Output output, std::size_t& output_bytes) {
  if (input.empty()) return corrupt;
  switch (codec) {
    case Codec::bzip2: return decompress_bzip2(input, output, output_bytes);
    case Codec::lzf: return decompress_lzf(input, output, output_bytes);
    case Codec::blosc: return decompress_blosc(input, output, output_bytes);
    case Codec::zstd: return decompress_zstd(input, output, output_bytes);
  }
  return corrupt;
}

}  // namespace rekindle::hdf5
