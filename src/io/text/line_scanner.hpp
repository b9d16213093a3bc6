#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "io/text/line_reader.hpp"

namespace rekindle::table {

/// Reads the lines of a split one at a time.
class LineScanner {
 public:
  /// Skips `preamble_lines` lines if `split` starts at offset 0. The preamble must not extend into a later split.
  LineScanner(const detail::FileSplit& split, std::uint64_t preamble_lines);

  /// Returns false at the end of the split. `line` is valid until the next call.
  bool read_line(std::string_view& line) {
    if (batch_.empty()) batch_ = reader_.next();
    if (batch_.empty()) return false;
    line = batch_.front();
    batch_ = batch_.subspan(1);
    ++line_count_;
    return true;
  }

  /// The number of lines read from the split so far, including the preamble.
  std::uint64_t get_line_count() const { return line_count_; }

  /// Throws `InputError` with the location of the line that is `lines_back` lines before the last one read.
  [[noreturn]] void reject_line(const std::string& problem, std::uint64_t lines_back = 0) const;

 private:
  detail::FilePartition partition_;
  detail::LineReader reader_;
  std::span<const Text> batch_;
  std::uint64_t line_count_ = 0;
};

/// An upper bound on the size of the first `line_count` lines of `file`, with their terminators and a BOM.
std::uint64_t compute_max_prefix_bytes(const InputFile& file, std::uint64_t line_count);

}  // namespace rekindle::table
