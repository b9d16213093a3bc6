#include "io/file_system/file_format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <string>
#include <utility>

#include <rekindle/error.hpp>

#include "io/file_system/input_stream.hpp"

namespace rekindle::detail {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view hdf5_signature = "\x89HDF\r\n\x1a\n";
/// An HDF5 superblock is at offset 0, or at a power of two from this one up.
constexpr std::uint64_t min_user_block_bytes = 512;
constexpr std::size_t min_text_bytes_between_nuls = 3;

struct FormatSignature {
  FileFormat format;
  std::string_view bytes;
  std::size_t offset = 0;
};

constexpr FormatSignature format_signatures[] = {
    {FileFormat::tar, "ustar\0"sv, 257},
    {FileFormat::tar, "ustar  \0"sv, 257},
    {FileFormat::classic_netcdf, "CDF\x01"},
    {FileFormat::classic_netcdf, "CDF\x02"},
    {FileFormat::classic_netcdf, "CDF\x05"},
    {FileFormat::hdf4, "\x0e\x03\x13\x01"},
    {FileFormat::object_file, "\x89RKO\r\n\x1a\n"},
    {FileFormat::zip, "PK\x03\x04"},
    {FileFormat::zip, "PK\x05\x06"},
    {FileFormat::parquet, "PAR1"},
    {FileFormat::sqlite, "SQLite format 3\0"sv},
    {FileFormat::npy, "\x93NUMPY"},
    {FileFormat::utf32, "\xff\xfe\0\0"sv},
    {FileFormat::utf32, "\0\0\xfe\xff"sv},
};

struct FormatDescription {
  std::string_view name;
  std::string_view advice;
};

FormatDescription describe_format(FileFormat format) {
  switch (format) {
    case FileFormat::text: return {"a text file", "read it as lines, as a CSV table or as an edge list"};
    case FileFormat::matrix_market:
      return {"a Matrix Market file", "read it by itself as a matrix, a table or a graph"};
    case FileFormat::hdf5: return {"an HDF5 or NetCDF-4 file", "read it as a table, with the path FILE:/DATASET"};
    case FileFormat::classic_netcdf:
      return {"a classic NetCDF file", "read it as a table, with the path FILE:/VARIABLE"};
    case FileFormat::hdf4: return {"an HDF4 file", "convert it to HDF5 with h4toh5"};
    case FileFormat::object_file: return {"a Rekindle object file", "read it with object_file"};
    case FileFormat::tar: return {"a tar archive", "extract it and read the extracted files"};
    case FileFormat::zip: return {"a zip archive or a spreadsheet", "extract it, or export it as CSV"};
    case FileFormat::parquet: return {"a Parquet file", "export it as CSV or HDF5"};
    case FileFormat::sqlite: return {"an SQLite database", "export it as CSV or HDF5"};
    case FileFormat::npy: return {"a NumPy array file", "save it as HDF5 or CSV"};
    case FileFormat::unmarked_utf16: return {"UTF-16 without a byte-order mark", "convert it to UTF-8"};
    case FileFormat::utf32: return {"UTF-32", "convert it to UTF-8"};
    case FileFormat::other_binary: break;
  }
  return {"a binary file", "read its bytes with binary_files or binary_records"};
}

bool has_bytes_at(std::string_view head, std::size_t offset, std::string_view bytes) {
  return offset <= head.size() && head.substr(offset).starts_with(bytes);
}

/// Excludes white space, and BEL, BS and ESC, which terminal logs contain.
bool is_control_byte(unsigned char byte) { return byte < '\a' || (byte > '\r' && byte < ' ' && byte != '\x1b'); }

/// Control characters that serve neither as field separators nor as terminal codes; 5% of random bytes.
bool is_unused_control_byte(unsigned char byte) { return (byte >= 4 && byte <= 6) || (byte >= 0x10 && byte <= 0x19); }

/// For a `line` that contains a NUL byte.
bool has_binary_bytes(std::string_view line) {
  std::size_t text_byte_count = min_text_bytes_between_nuls;
  for (const char byte : line) {
    if (byte != '\0') {
      if (is_control_byte(byte)) return true;
      ++text_byte_count;
    } else {
      if (text_byte_count > 0 && text_byte_count < min_text_bytes_between_nuls) return true;
      text_byte_count = 0;
    }
  }
  return false;
}

bool is_binary_head(std::string_view head) {
  if (head.starts_with('\0') || find_binary_line(head) != head.npos) return true;
  const std::size_t unused_count = std::ranges::count_if(head, is_unused_control_byte);
  return unused_count > 1 + head.size() / 64;
}

/// True if the high bytes of the majority of code units are NUL, as in Latin script, and almost no low byte is.
bool is_unmarked_utf16(std::string_view head) {
  std::array<std::size_t, 2> nul_counts{};
  for (std::size_t i = 0; i < head.size(); ++i) {
    if (head[i] != '\0' && is_control_byte(head[i])) return false;
    nul_counts[i % 2] += head[i] == '\0';
  }
  const auto [min_count, max_count] = std::ranges::minmax(nul_counts);
  return max_count > head.size() / 4 && min_count <= max_count / 16;
}

/// Accepts a banner anywhere, so that one after a title or in quotes causes an error instead of a misread table.
bool has_matrix_market_banner(std::string_view head) {
  for (std::size_t offset = head.find('%'); offset != head.npos; offset = head.find('%', offset + 1)) {
    if (parse_matrix_market_banner(head.substr(offset))) return true;
  }
  return false;
}

bool has_large_user_block(const OpenFile& file) {
  std::string bytes(hdf5_signature.size(), '\0');
  for (std::uint64_t offset = format_head_bytes; offset + bytes.size() <= file.get_file().size_bytes; offset *= 2) {
    file.read(offset, bytes.data(), bytes.size());
    if (bytes == hdf5_signature) return true;
  }
  return false;
}

/// Removes leading `separators` and then `word`, which is in lower case, if `text` continues with it in any case.
bool consume_word(std::string_view& text, std::string_view separators, std::string_view word) {
  text.remove_prefix(std::min(text.find_first_not_of(separators), text.size()));
  const auto to_lower = [](unsigned char character) { return static_cast<char>(std::tolower(character)); };
  if (!std::ranges::equal(text.substr(0, word.size()), word, {}, to_lower)) return false;
  text.remove_prefix(word.size());
  return true;
}

FileFormat identify_head(std::string_view head) {
  head = head.substr(0, format_head_bytes);
  if (head.starts_with(hdf5_signature)) return FileFormat::hdf5;
  // Each of these formats has a NUL byte in its header, and text that starts with "PAR1" has none.
  if (head.contains('\0')) {
    for (const FormatSignature& signature : format_signatures) {
      if (has_bytes_at(head, signature.offset, signature.bytes)) return signature.format;
    }
    for (std::size_t offset = min_user_block_bytes; offset < head.size(); offset *= 2) {
      if (has_bytes_at(head, offset, hdf5_signature)) return FileFormat::hdf5;
    }
  }
  if (is_binary_head(head)) return is_unmarked_utf16(head) ? FileFormat::unmarked_utf16 : FileFormat::other_binary;
  return has_matrix_market_banner(head) ? FileFormat::matrix_market : FileFormat::text;
}

/// An array or an image may start with zeros too, so text needs several bytes, all ASCII or with a line break.
FileFormat identify_head_after_nuls(std::string_view head) {
  head = head.substr(0, format_head_bytes);
  const std::string_view prefix = head.substr(0, head.find('\0'));
  const bool is_ascii = std::ranges::all_of(prefix, [](unsigned char byte) { return byte < 0x80; });
  const bool has_text = prefix.size() >= min_text_bytes_between_nuls && (is_ascii || prefix.contains('\n'));
  if (!has_text || find_binary_line('\0' + std::string(head)) != head.npos) return FileFormat::other_binary;
  const FileFormat format = identify_head(head);
  return is_text_format(format) ? format : FileFormat::other_binary;
}

}  // namespace

std::size_t find_binary_line(std::string_view text) {
  for (std::size_t offset = text.find('\0'); offset != text.npos;) {
    const std::size_t line_begin = text.find_last_of("\r\n", offset) + 1;
    const std::size_t line_end = std::min(text.find_first_of("\r\n", offset), text.size());
    if (has_binary_bytes(text.substr(line_begin, line_end - line_begin))) return line_begin;
    offset = text.find('\0', line_end);
  }
  return text.npos;
}

std::optional<std::string_view> parse_matrix_market_banner(std::string_view line) {
  if (std::string_view fields = line; consume_word(fields, "", "%%matrixmarket")) return fields;
  if (!line.starts_with('%') || !consume_word(line, "% \t", "matrix") || !consume_word(line, " ", "market")) return {};
  // Other spellings need the object too, to distinguish them from a comment that mentions the format.
  const std::string_view fields = line;
  if (consume_word(line, " \t", "matrix") || consume_word(line, " \t", "vector")) return fields;
  return {};
}

FileFormat identify_stream(PeekableStream& stream) {
  const FileFormat format = identify_head(stream.peek(format_head_bytes));
  if (format != FileFormat::other_binary || !stream.peek(1).starts_with('\0')) return format;
  stream.consume_nul_bytes();
  return identify_head_after_nuls(stream.peek(format_head_bytes));
}

Compression identify_compression(std::string_view head) {
  if (head.starts_with("\x1f\x8b")) return Compression::gzip;
  if (head.starts_with("\xfd\x37zXZ\0"sv)) return Compression::xz;
  if (head.starts_with("\x04\x22\x4d\x18") || head.starts_with("\x02\x21\x4c\x18")) return Compression::lz4;
  // pzstd starts with a skippable frame.
  if (head.starts_with("\x28\xb5\x2f\xfd") || head.starts_with("\x50\x2a\x4d\x18")) return Compression::zstd;
  if (head.starts_with("BZh")) {
    // The block signature is printable. Byte 14 contains the high bits of an index below 900,000, so it is not.
    const bool has_block = has_bytes_at(head, 4, "1AY&SY") && head.size() > 14 && is_control_byte(head[14] & 0x7f);
    if (has_block || has_bytes_at(head, 4, "\x17\x72\x45\x38\x50\x90")) return Compression::bzip2;
  }
  // LZMA has no signature. These are its default properties, and the high bytes of a size that may be unknown.
  const bool has_lzma_size = has_bytes_at(head, 11, "\0\0\0"sv) || has_bytes_at(head, 11, "\xff\xff\0"sv);
  return head.starts_with("\x5d\0"sv) && has_lzma_size ? Compression::lzma : Compression::none;
}

Utf16Mark identify_utf16_mark(std::string_view head) {
  if (head.starts_with("\xfe\xff")) return Utf16Mark::big_endian;
  return head.starts_with("\xff\xfe") && !has_bytes_at(head, 2, "\0\0"sv) ? Utf16Mark::little_endian : Utf16Mark::none;
}

std::string_view get_compression_name(Compression compression) {
  constexpr std::array names = {"none", "gzip", "bzip2", "xz", "lzma", "zstd", "lz4"};
  return names.at(std::to_underlying(compression));
}

bool is_splittable(const InputFile& file) {
  std::array<char, compression_head_bytes> bytes{};
  const std::string_view head(bytes.data(), OpenFile(file).read(0, bytes.data(), bytes.size()));
  return identify_compression(head) == Compression::none && identify_utf16_mark(head) == Utf16Mark::none;
}

FileFormat identify_format(const InputFile& file) {
  const OpenFile open_file(file);
  const DecodedFile decoded = open_decoded_file(open_file);
  const FileFormat format = identify_stream(*decoded.stream);
  if (decoded.compression == Compression::none) {
    const bool may_be_user_block = format == FileFormat::text || format == FileFormat::other_binary;
    return may_be_user_block && has_large_user_block(open_file) ? FileFormat::hdf5 : format;
  }
  if (is_text_format(format)) return format;
  const FormatDescription description = describe_format(format);
  throw InputError(fmt::format("{} is {} compressed with {}, not text; after decompression, {}", file.path,
                               description.name, get_compression_name(decoded.compression), description.advice));
}

void reject_format(const InputFile& file, std::string_view expected) {
  const FormatDescription description = describe_format(identify_format(file));
  throw InputError(fmt::format("{} is {}, not {}; {}", file.path, description.name, expected, description.advice));
}

}  // namespace rekindle::detail
