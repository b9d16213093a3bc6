#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include <rekindle/views.hpp>

#include "io/file_system/file_split.hpp"

namespace rekindle::detail {

struct LineLocation {
  std::string path;
  std::uint64_t number = 0;  ///< from 1

  /// As "path:number".
  std::string to_string() const;
};

/// Reads lines terminated by LF, CRLF or CR, without the terminators and without a file's leading BOM. Compression and
/// UTF-16 are identified by their signatures and decoded; other bytes are unchanged.
class LineReader {
 public:
  explicit LineReader(const FilePartition& partition);
  LineReader(LineReader&&) noexcept;
  LineReader& operator=(LineReader&&) noexcept;
  ~LineReader();

  /// The next lines, all of one file and valid until the next call; empty at the end.
  /// Each is followed in memory by LF or CR and 63 more readable bytes, so parsers need no bounds checks.
  /// Throws `InputError` if the file is corrupt or has changed.
  std::span<const Text> next();

  /// The location of line `index` of the current batch. Rereads the file up to the split, so use it only for errors.
  LineLocation locate_line(std::size_t index) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The content of `file`, decoded as by `LineReader`, except that a UTF-8 BOM is kept.
std::string read_text(const InputFile& file);

}  // namespace rekindle::detail
