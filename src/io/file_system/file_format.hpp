#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include <rekindle/input_file.hpp>

// Identifies files by their content. Every signature that a reader depends on is defined here.
namespace rekindle::detail {

class PeekableStream;

enum class FileFormat {
  text,
  matrix_market,
  hdf5,            ///< includes NetCDF-4 and files with a user block, such as MATLAB 7.3
  classic_netcdf,  ///< CDF-1, CDF-2 or CDF-5
  hdf4,
  object_file,
  tar,
  zip,
  parquet,
  sqlite,
  npy,
  unmarked_utf16,
  utf32,
  other_binary,
};

enum class Compression { none, gzip, bzip2, xz, lzma, zstd, lz4 };
enum class Utf16Mark { none, little_endian, big_endian };

/// The length of the `head` that the functions below inspect, unless the data is shorter.
inline constexpr std::size_t format_head_bytes = 4096;
/// The part of it that `identify_compression` and `identify_utf16_mark` need.
inline constexpr std::size_t compression_head_bytes = 16;

/// The format of the content, after decompression and UTF-16 decoding. Throws `InputError` if the file is unreadable,
/// or is compressed and not text, because the binary readers need random access.
FileFormat identify_format(const InputFile& file);

constexpr bool is_text_format(FileFormat format) {
  return format == FileFormat::text || format == FileFormat::matrix_market;
}

/// Throws `InputError` with the format of `file` and how to read it. `expected` completes "PATH is FORMAT, not ...".
[[noreturn]] void reject_format(const InputFile& file, std::string_view expected);

/// False if `file` is compressed or UTF-16, so that it can only be read from its start. Decompresses nothing.
bool is_splittable(const InputFile& file);

/// The format of a decoded `stream` that is at offset 0. Consumes a leading run of NUL bytes, which is not part of a
/// text: it is the hole in a log that was truncated while its writer kept its offset.
FileFormat identify_stream(PeekableStream& stream);

Compression identify_compression(std::string_view head);
Utf16Mark identify_utf16_mark(std::string_view head);
std::string_view get_compression_name(Compression compression);

/// The offset of the first line of binary data in `text`, or `npos`. Such a line has a NUL byte and another control
/// character, or NUL bytes one or two bytes apart, as in UTF-16 and in arrays of numbers. Isolated NUL bytes, and the
/// run of them that a crash leaves in a log, do not make a line binary.
std::size_t find_binary_line(std::string_view text);

/// The text after the keyword, if `line` is the banner of a Matrix Market file. The keyword, "%%MatrixMarket", may have
/// any letter case and any number of percent signs.
std::optional<std::string_view> parse_matrix_market_banner(std::string_view line);

}  // namespace rekindle::detail
