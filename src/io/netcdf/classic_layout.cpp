#include "io/netcdf/classic_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <rekindle/error.hpp>

#include "common/posix.hpp"
#include "io/hdf5/layout.hpp"

// The grammar is in the "File Format Specifications" of the NetCDF User's Guide.
namespace rekindle::hdf5 {
namespace {

/// Holds sums and products of the header's 64-bit sizes without overflow.
using WideSize = unsigned __int128;

WideSize pad_to_word(WideSize bytes) { return (bytes + 3) / 4 * 4; }

class ClassicHeaderReader {
 public:
  explicit ClassicHeaderReader(const InputFile& file)
      : size_bytes_(file.size_bytes), stream_(file.path, std::ios::binary) {
    if (!stream_) throw InputError(detail::format_system_error("read", file.path));
    version_ = read_integer(4) & 0xff;
  }

  std::uint64_t read_count() { return read_integer(version_ == 5 ? 8 : 4); }
  std::uint64_t read_offset() { return read_integer(version_ == 1 ? 4 : 8); }

  std::uint64_t read_list_length() {
    skip_bytes(4);  // the tag, which libnetcdf validates
    return read_count();
  }

  std::uint64_t read_type_bytes() {
    constexpr std::array type_bytes{1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8};
    const std::uint64_t type = read_integer(4);
    if (type == 0 || type > type_bytes.size()) reject_value("type", type);
    return type_bytes[type - 1];
  }

  void skip_name() { skip_bytes(pad_to_word(read_count())); }

  void skip_attributes() {
    for (std::uint64_t count = read_list_length(); count > 0; --count) {
      skip_name();
      const WideSize value_bytes = read_type_bytes();
      skip_bytes(pad_to_word(value_bytes * read_count()));
    }
  }

  [[noreturn]] void reject_value(std::string_view field, std::uint64_t value) const {
    throw InputError(
        fmt::format("the NetCDF header is damaged: invalid {} {} before offset {}", field, value, offset_));
  }

 private:
  void advance_offset(WideSize bytes) {
    if (bytes > size_bytes_ - offset_) {
      throw InputError(fmt::format("the file is truncated: its {} bytes end inside the NetCDF header", size_bytes_));
    }
    offset_ += static_cast<std::uint64_t>(bytes);
  }

  void skip_bytes(WideSize bytes) {
    advance_offset(bytes);
    stream_.ignore(static_cast<std::streamsize>(bytes));
  }

  std::uint64_t read_integer(std::size_t bytes) {
    advance_offset(bytes);
    std::uint64_t value = 0;
    for (std::size_t index = 0; index < bytes; ++index) value = value << 8 | static_cast<std::uint8_t>(stream_.get());
    if (!stream_) throw InputError(fmt::format("cannot read the NetCDF header before offset {}", offset_));
    return value;
  }

  std::uint64_t size_bytes_;
  std::ifstream stream_;
  std::uint64_t offset_ = 0;
  std::uint64_t version_ = 0;
};

struct ClassicVariable {
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;  ///< of one record, for a record variable
  bool has_records = false;
};

ClassicVariable read_classic_variable(ClassicHeaderReader& header,
                                      const std::vector<std::uint64_t>& dimension_lengths) {
  ClassicVariable variable;
  header.skip_name();
  std::vector<std::uint64_t> factors;
  for (std::uint64_t rank = header.read_count(); rank > 0; --rank) {
    const std::uint64_t id = header.read_count();
    if (id >= dimension_lengths.size()) header.reject_value("dimension id", id);
    if (dimension_lengths[id] == 0) {
      variable.has_records = true;
    } else {
      factors.push_back(dimension_lengths[id]);
    }
  }
  header.skip_attributes();
  factors.push_back(header.read_type_bytes());
  variable.bytes = compute_product(factors);
  header.read_count();  // vsize, which saturates at 4 GiB
  variable.offset = header.read_offset();
  return variable;
}

std::uint64_t compute_record_stride(const std::vector<ClassicVariable>& variables) {
  // The records of a file's only record variable are not padded.
  const bool is_padded = std::ranges::count_if(variables, &ClassicVariable::has_records) > 1;
  WideSize stride = 0;
  for (const ClassicVariable& variable : variables) {
    if (variable.has_records) stride += is_padded ? pad_to_word(variable.bytes) : variable.bytes;
  }
  return static_cast<std::uint64_t>(std::min<WideSize>(stride, std::numeric_limits<std::int64_t>::max()));
}

}  // namespace

std::vector<ClassicLayout> read_classic_layouts(const InputFile& file) {
  ClassicHeaderReader header(file);
  const std::uint64_t record_count = header.read_count();
  std::vector<std::uint64_t> dimension_lengths;
  for (std::uint64_t count = header.read_list_length(); count > 0; --count) {
    header.skip_name();
    dimension_lengths.push_back(header.read_count());
  }
  header.skip_attributes();
  std::vector<ClassicVariable> variables;
  for (std::uint64_t count = header.read_list_length(); count > 0; --count) {
    variables.push_back(read_classic_variable(header, dimension_lengths));
  }

  const std::uint64_t record_stride = compute_record_stride(variables);
  std::vector<ClassicLayout> layouts;
  WideSize expected_bytes = 0;
  for (const ClassicVariable& variable : variables) {
    layouts.push_back({variable.offset, variable.has_records ? record_stride : 0});
    if (variable.has_records && record_count == 0) continue;
    const WideSize last_record_offset = WideSize{layouts.back().record_stride} * (record_count - 1);
    expected_bytes = std::max(expected_bytes, last_record_offset + variable.offset + variable.bytes);
  }
  if (expected_bytes > file.size_bytes) {
    throw InputError(fmt::format("the file is truncated: it has {} bytes, and its NetCDF header describes {}",
                                 file.size_bytes, expected_bytes));
  }
  return layouts;
}

}  // namespace rekindle::hdf5
