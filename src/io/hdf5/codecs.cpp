#include "io/hdf5/codecs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <exception>
#include <memory>
#include <utility>

#include "common/module.hpp"

namespace rekindle::hdf5 {
namespace {

/// An `H5Z_func_t`, which returns 0 on failure. The library does not pass the decompressed size of the chunk.
template <Codec Id>
std::size_t run_codec_filter(unsigned /*flags*/, std::size_t /*parameter_count*/, const unsigned* /*parameters*/,
                             std::size_t input_bytes, std::size_t* buffer_bytes, void** buffer) {
  constexpr std::size_t max_capacity = std::size_t{16} << 30;
  const std::span input(static_cast<const std::byte*>(*buffer), input_bytes);
  std::size_t capacity = std::max({*buffer_bytes, 4 * input_bytes, std::size_t{4096}});
  for (; capacity <= max_capacity; capacity *= 4) {
    std::unique_ptr<void, herr_t (*)(void*)> output(H5allocate_memory(capacity, false), H5free_memory);
    if (!output) return 0;
    std::size_t output_bytes = 0;
    DecompressStatus status = DecompressStatus::corrupt;
    try {
      status = decompress_chunk(Id, input, {static_cast<std::byte*>(output.get()), capacity}, output_bytes);
    } catch (const std::exception& error) {
      H5Epush2(H5E_DEFAULT, __FILE__, __func__, __LINE__, H5E_ERR_CLS, H5E_PLINE, H5E_CANTFILTER, "%s", error.what());
    }
    if (status == DecompressStatus::corrupt) return 0;
    if (status == DecompressStatus::output_too_small) continue;
    H5free_memory(std::exchange(*buffer, output.release()));
    *buffer_bytes = capacity;
    return output_bytes;
  }
  return 0;
}

template <Codec Id>
constexpr H5Z_class2_t make_filter_class(const char* name) {
  return {.version = H5Z_CLASS_T_VERS,
          .id = std::to_underlying(Id),
          .encoder_present = 0,
          .decoder_present = 1,
          .name = name,
          .filter = run_codec_filter<Id>};
}

constexpr std::array codec_filters{make_filter_class<Codec::bzip2>("bzip2"), make_filter_class<Codec::lzf>("lzf"),
                                   make_filter_class<Codec::blosc>("blosc"), make_filter_class<Codec::zstd>("zstd")};

}  // namespace

bool is_codec(H5Z_filter_t filter) { return std::ranges::contains(codec_filters, filter, &H5Z_class2_t::id); }

DecompressStatus decompress_chunk(Codec codec, std::span<const std::byte> input, std::span<std::byte> output,
                                  std::size_t& output_bytes) {
  static auto* const decompress =
      detail::load_module_function<decltype(rekindle_decompress_chunk)>("codecs", "rekindle_decompress_chunk");
  return decompress(codec, input, output, output_bytes);
}

void register_codecs() {
  for (const H5Z_class2_t& filter : codec_filters) {
    // These filters only decode, so they must not replace one with which the user's program writes.
    if (H5Zfilter_avail(filter.id) <= 0) check_status(H5Zregister(&filter), filter.name);
  }
}

std::string prepare_filters(hid_t dataset) {
  const OwnedId creation(H5Dget_create_plist(dataset));
  for (int index = 0, count = check_status(H5Pget_nfilters(creation)); index < count; ++index) {
    std::array<char, 80> name{};
    const H5Z_filter_t filter =
        check_status(H5Pget_filter2(creation, index, nullptr, nullptr, nullptr, name.size(), name.data(), nullptr));
    if (is_codec(filter)) register_codecs();
    if (H5Zfilter_avail(filter) <= 0) return fmt::format("{} ({})", filter, name[0] != '\0' ? name.data() : "unnamed");
  }
  return {};
}

}  // namespace rekindle::hdf5
