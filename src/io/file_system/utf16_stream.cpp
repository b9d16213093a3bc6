#include "io/file_system/utf16_stream.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <boost/nowide/utf/utf.hpp>
#include <cassert>
#include <utility>

#include <rekindle/error.hpp>

namespace rekindle::detail {
namespace {

namespace utf = boost::nowide::utf;

class Utf16Stream final : public InputStream {
 public:
  Utf16Stream(std::unique_ptr<PeekableStream> input, std::endian byte_order, std::string path)
      : input_(std::move(input)), byte_order_(byte_order), path_(std::move(path)) {
    input_->consume(unit_bytes);
  }

  std::size_t read(char* destination, std::size_t size) override {
    const std::size_t max_input_bytes = std::min(size / max_utf8_bytes_per_unit, max_unit_count) * unit_bytes;
    assert(max_input_bytes >= 2 * unit_bytes);
    const std::string_view bytes = input_->peek(max_input_bytes).substr(0, max_input_bytes);
    load_units(bytes);

    const char16_t* const begin = units_.data();
    const char16_t* const end = begin + units_.size();
    const char16_t* position = begin;
    char* output = destination;
    for (const char16_t* next = position; position != end; position = next) {
      const utf::code_point code_point = utf::utf_traits<char16_t>::decode(next, end);
      // A high surrogate at the end stays in `input_`, and the next call decodes it with its low surrogate.
      if (code_point == utf::incomplete) break;
      if (code_point == utf::illegal) throw_invalid_unit((position - begin) * unit_bytes);
      output = utf::utf_traits<char>::encode(code_point, output);
    }
    if (position == begin && !bytes.empty()) throw_invalid_unit(0);
    input_->consume((position - begin) * unit_bytes);
    return output - destination;
  }

 private:
  static constexpr std::size_t unit_bytes = sizeof(char16_t);
  static constexpr std::size_t max_utf8_bytes_per_unit = 3;
  static constexpr std::size_t max_unit_count = 32 << 10;

  /// Copies the complete code units of `bytes` to `units_`, in native byte order.
  void load_units(std::string_view bytes) {
    units_.resize(bytes.size() / unit_bytes);
    bytes.copy(reinterpret_cast<char*>(units_.data()), units_.size() * unit_bytes);
    if (byte_order_ == std::endian::native) return;
    for (char16_t& unit : units_) unit = std::byteswap(unit);
  }

  [[noreturn]] void throw_invalid_unit(std::size_t offset) const {
    throw InputError(
        fmt::format("{} starts as UTF-16 but is not valid at byte {}", path_, input_->get_offset() + offset));
  }

  std::unique_ptr<PeekableStream> input_;
  std::endian byte_order_;
  std::string path_;
  std::u16string units_;
};

}  // namespace

std::unique_ptr<InputStream> open_utf16_stream(std::unique_ptr<PeekableStream> input, Utf16Mark mark,
                                               const std::string& path) {
  assert(mark != Utf16Mark::none);
  const std::endian byte_order = mark == Utf16Mark::big_endian ? std::endian::big : std::endian::little;
  return std::make_unique<Utf16Stream>(std::move(input), byte_order, path);
}

}  // namespace rekindle::detail
