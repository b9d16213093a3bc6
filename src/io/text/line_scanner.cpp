#include "io/text/line_scanner.hpp"

#include <cassert>

#include <rekindle/error.hpp>

namespace rekindle::table {

LineScanner::LineScanner(const detail::FileSplit& split, std::uint64_t preamble_lines)
    : partition_{{split}}, reader_(partition_) {
  if (split.begin > 0) return;
  for (std::string_view line; line_count_ < preamble_lines && read_line(line);) {
  }
}

void LineScanner::reject_line(const std::string& problem, std::uint64_t lines_back) const {
  assert(lines_back < line_count_);
  detail::LineReader first_batch_reader(partition_);
  first_batch_reader.next();
  detail::LineLocation location = first_batch_reader.locate_line(0);
  location.number += line_count_ - 1 - lines_back;
  throw InputError(location.to_string() + ": " + problem);
}

std::uint64_t compute_max_prefix_bytes(const InputFile& file, std::uint64_t line_count) {
  constexpr std::uint64_t bom_bytes = 3;
  constexpr std::uint64_t max_terminator_bytes = 2;
  if (line_count == 0) return 0;
  std::uint64_t byte_count = bom_bytes;
  LineScanner lines(detail::make_whole_file_split(file), 0);
  for (std::string_view line; lines.get_line_count() < line_count && lines.read_line(line);) {
    byte_count += line.size() + max_terminator_bytes;
  }
  return byte_count;
}

}  // namespace rekindle::table
