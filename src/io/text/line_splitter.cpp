#include "io/text/line_splitter.hpp"

#include <algorithm>
#include <cassert>
#include <cstring>
#include <utility>

namespace rekindle::detail {
namespace {

constexpr std::size_t max_read_bytes = 128 << 10;
constexpr std::size_t min_read_bytes = 4 << 10;
constexpr std::size_t vector_bytes = 64;

void strip_bom(Text& line) {
  if (line.starts_with("\xef\xbb\xbf")) line.remove_prefix(3);
}

}  // namespace

void LineSplitter::start(InputStream& stream, std::uint64_t begin, std::uint64_t end) {
  stream_ = &stream;
  end_ = end;
  is_in_preceding_line_ = begin > 0;
  is_after_cr_ = false;
  has_seen_nul_ = false;
  buffer_start_ = line_start_ = scanned_end_ = filled_end_ = begin - is_in_preceding_line_;
}

std::span<const Text> LineSplitter::next() {
  assert(stream_ != nullptr);
  while (line_start_ < end_) {
    if (scanned_end_ == filled_end_ && !refill_buffer()) return finish_last_line();
    if (const auto lines = split_buffered_lines(); !lines.empty()) return lines;
  }
  return {};
}

bool LineSplitter::refill_buffer() {
  const std::size_t partial_bytes = filled_end_ - line_start_;
  const std::size_t requested_bytes =
      std::clamp(end_ - std::min(end_, filled_end_) + partial_bytes, min_read_bytes, max_read_bytes);
  const char* const partial_line = get_address(line_start_);
  std::unique_ptr<char[]> old_memory;
  if (partial_bytes + requested_bytes > capacity_) {
    capacity_ = 2 * partial_bytes + requested_bytes + min_read_bytes;
    old_memory = std::exchange(memory_, std::make_unique_for_overwrite<char[]>(capacity_ + 2 * vector_bytes));
  }
  // Reading and scanning are fastest from an aligned address. A long line is not moved on every refill.
  if (old_memory || line_start_ != buffer_start_ || partial_bytes == 0) {
    bytes_ = memory_.get() + -(reinterpret_cast<std::uintptr_t>(memory_.get()) + partial_bytes) % vector_bytes;
    if (partial_bytes > 0) std::memmove(bytes_, partial_line, partial_bytes);
  }
  buffer_start_ = line_start_;
  const auto byte_count = stream_->read(get_address(filled_end_), requested_bytes);
  filled_end_ += byte_count;
  return byte_count > 0;
}

std::span<const Text> LineSplitter::split_buffered_lines() {
  const char* const text = get_address(scanned_end_);
  const auto found = find_breaks(text, filled_end_ - scanned_end_, breaks_.data(), batch_lines);
  const char* const limit = get_address(std::min(end_, filled_end_));
  const char* start = get_address(line_start_);
  const bool is_stream_start = line_start_ == 0;
  bool is_after_cr = is_after_cr_;
  std::size_t count = 0;
  for (std::size_t i = 0; i < found.count && start < limit; ++i) {
    const char* const line_end = text + breaks_[i];
    if (*line_end == '\n' && !is_after_cr) [[likely]] {
      lines_[count++] = Text(start, line_end - start);
    } else if (*line_end == '\0') {
      has_seen_nul_ = true;
      continue;
    } else {
      const bool completes_crlf = line_end == start && *line_end == '\n';
      if (!completes_crlf) lines_[count++] = Text(start, line_end - start);
      is_after_cr = *line_end == '\r';
    }
    start = line_end + 1;
  }
  is_after_cr_ = is_after_cr;
  scanned_end_ += found.scanned_bytes;
  line_start_ += start - get_address(line_start_);

  const std::span<const Text> lines(lines_.data(), count);
  if (is_in_preceding_line_) {
    is_in_preceding_line_ = count == 0;
    if (!is_in_preceding_line_) return lines.subspan(1);
    line_start_ = scanned_end_;  // discards that line without buffering it
  } else if (is_stream_start && count > 0) {
    strip_bom(lines_[0]);
  }
  return lines;
}

std::span<const Text> LineSplitter::finish_last_line() {
  *get_address(filled_end_) = '\n';
  Text& line = lines_[0] = Text(get_address(line_start_), filled_end_ - line_start_);
  if (line_start_ == 0) strip_bom(line);
  line_start_ = end_;
  return {&line, line.empty() ? 0U : 1U};
}

}  // namespace rekindle::detail
