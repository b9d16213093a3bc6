#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>

#include <rekindle/views.hpp>

#include "io/file_system/input_stream.hpp"
#include "io/text/text_simd.hpp"

namespace rekindle::detail {

/// Splits streams into batches of lines, in one buffer that stays in the cache unless a line is longer.
class LineSplitter {
 public:
  static constexpr std::uint64_t no_end = std::uint64_t{1} << 62;

  /// Selects the lines that start in [begin, end). Unless `begin` is 0, `stream` must be at offset `begin` - 1.
  void start(InputStream& stream, std::uint64_t begin = 0, std::uint64_t end = no_end);

  /// As `LineReader::next`.
  std::span<const Text> next();

  /// False if no line returned since `start` contains a NUL byte.
  bool has_seen_nul() const { return has_seen_nul_; }

 private:
  static constexpr std::size_t batch_lines = 1024;

  char* get_address(std::uint64_t position) const { return bytes_ + (position - buffer_start_); }
  bool refill_buffer();
  std::span<const Text> split_buffered_lines();
  std::span<const Text> finish_last_line();

  InputStream* stream_ = nullptr;
  // Offsets in the stream, in ascending order. The buffer contains the bytes from the first to the last.
  std::uint64_t buffer_start_ = 0;
  std::uint64_t line_start_ = 0;
  std::uint64_t scanned_end_ = 0;
  std::uint64_t filled_end_ = 0;

  std::uint64_t end_ = 0;
  bool is_in_preceding_line_ = false;  ///< in the line of the byte before `begin`, which an earlier split owns
  bool is_after_cr_ = false;
  bool has_seen_nul_ = false;
  std::unique_ptr<char[]> memory_;
  char* bytes_ = nullptr;
  std::size_t capacity_ = 0;
  std::array<std::uint32_t, batch_lines + extra_break_capacity> breaks_;
  std::array<Text, batch_lines + extra_break_capacity> lines_;
};

}  // namespace rekindle::detail
