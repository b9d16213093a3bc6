#include "io/edge_list/edge_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>

#include <rekindle/error.hpp>

#include "io/edge_list/edge_fields.hpp"
#include "io/text/cells.hpp"

namespace rekindle::detail {
namespace {

struct Digits {
  std::uint64_t value;
  unsigned count;
};

/// The digits at the start of eight bytes, converted in parallel within one register.
[[gnu::always_inline]] inline Digits parse_leading_digits(const char* text) {
  static_assert(std::endian::native == std::endian::little);
  std::uint64_t word = 0;
  std::memcpy(&word, text, sizeof word);
  word ^= 0x3030303030303030;
  const unsigned count = std::countr_zero(((word + 0x7676767676767676) | word) & 0x8080808080808080) / 8;
  word = word << (32 - 4 * count) << (32 - 4 * count);
  word = (word * (1 + (10 << 8)) >> 8) & 0x00ff00ff00ff00ff;
  word = (word * (1 + (100 << 16)) >> 16) & 0x0000ffff0000ffff;
  return {word * (1 + (std::uint64_t{10000} << 32)) >> 32, count};
}

/// Parses an id and advances `text` past it. Returns false if there is no id or it is out of range.
[[gnu::always_inline]] inline bool consume_id(const char*& text, const char* end, std::uint64_t& id) {
  static constexpr std::array<std::uint64_t, 8> powers = {1, 10, 100, 1000, 10'000, 100'000, 1'000'000, 10'000'000};
  const auto head = parse_leading_digits(text);
  if (head.count < 8) {
    id = head.value;
    text += head.count;
    return head.count > 0;
  }
  if (const auto tail = parse_leading_digits(text + 8); tail.count < 8) {
    id = head.value * powers[tail.count] + tail.value;
    text += 8 + tail.count;
    return true;
  }
  const auto parsed = std::from_chars(text, end, id);
  text = parsed.ptr;
  return parsed.ec == std::errc{};
}

bool is_separator(char c) { return c == ' ' || c == '\t' || c == ',' || c == ';'; }

/// The fast path: an id, one separator and an id, with further fields if `integer_count` allows them. Relies on the
/// padding that `LineReader` guarantees.
[[gnu::always_inline]] inline bool parse_plain_edge(Text line, std::size_t integer_count, Edge& edge) {
  const char* text = line.data();
  const char* const end = text + line.size();
  if (!consume_id(text, end, edge.first)) return false;
  const char separator = *text++;
  if (!is_separator(separator) || !consume_id(text, end, edge.second)) return false;
  if (text == end) return integer_count <= 2;
  return *text == separator && (text + 1 == end ? integer_count <= 2 : integer_count != 2);
}

}  // namespace

std::span<const Edge> EdgeReader::next() {
  while (lines_ || next_split_ < splits_.size()) {
    if (!lines_) {
      lines_.emplace(FilePartition{{splits_[next_split_].split}});
      format_ = splits_[next_split_++].format;
    }
    const std::span<const Text> lines = lines_->next();
    if (lines.empty()) {
      lines_.reset();
      continue;
    }
    const std::size_t first_index = std::min<std::uint64_t>(format_.preamble_lines, lines.size());
    format_.preamble_lines -= first_index;
    std::size_t edge_count =
        format_.is_adjacency ? parse_adjacency_lines(lines, first_index) : parse_edge_lines(lines, first_index);
    if (!format_.is_directed) edge_count = add_reverse_edges(edge_count);
    if (edge_count > 0) return {edges_.data(), edge_count};
  }
  return {};
}

std::size_t EdgeReader::parse_edge_lines(std::span<const Text> lines, std::size_t first_index) {
  if (edges_.size() < lines.size()) edges_.resize(lines.size());
  const bool has_fast_path = format_.source_column == 0 && format_.target_column == 1;
  const std::size_t integer_count = format_.integer_count;
  Edge* output = edges_.data();
  for (const Text& line : lines.subspan(first_index)) {
    if ((has_fast_path && parse_plain_edge(line, integer_count, *output)) ||
        parse_general_line(line, &line - lines.data(), *output)) {
      ++output;
    }
  }
  return output - edges_.data();
}

/// Returns false if the line is blank or a comment.
[[gnu::noinline]] bool EdgeReader::parse_general_line(std::string_view line, std::size_t index, Edge& edge) {
  if (is_blank_edge_line(line)) return false;
  const std::optional<Edge> parsed = parse_edge(line, format_, fields_);
  if (get_edge_comment(line)) {
    if (!parsed || format_.separator == ' ') return false;
    reject_line(index,
                fmt::format("the line {} may be a comment or an edge with a label; remove it, or its first character",
                            table::quote_cell(line)));
  }
  if (!parsed) reject_line(index, describe_invalid_edge(line));
  if (format_.integer_count != 0 && fields_.size() != format_.integer_count && has_only_integers(fields_)) {
    reject_line(index, describe_integer_count(fields_.size(), format_.integer_count));
  }
  edge = *parsed;
  return true;
}

std::size_t EdgeReader::parse_adjacency_lines(std::span<const Text> lines, std::size_t first_index) {
  edges_.clear();
  for (std::size_t index = first_index; index < lines.size(); ++index) {
    if (is_blank_edge_line(lines[index]) || get_edge_comment(lines[index])) continue;
    split_edge_fields(lines[index], format_.separator, fields_);
    std::optional<std::uint64_t> source;
    for (const std::string_view field : fields_) {
      const auto id = parse_vertex_id(field);
      if (!id) {
        reject_line(index,
                    fmt::format("{} is not a vertex id (an integer from 0 to 2^64-1)", table::quote_cell(field)));
      }
      if (source) {
        edges_.emplace_back(*source, *id);
      } else {
        source = id;
      }
    }
  }
  return edges_.size();
}

/// A self-loop is its own reverse.
std::size_t EdgeReader::add_reverse_edges(std::size_t edge_count) {
  edges_.resize(edge_count);
  for (std::size_t index = 0; index < edge_count; ++index) {
    const auto [source, target] = edges_[index];
    if (source != target) edges_.emplace_back(target, source);
  }
  return edges_.size();
}

void EdgeReader::reject_line(std::size_t index, const std::string& problem) const {
  throw InputError(lines_->locate_line(index).to_string() + ": " + problem);
}

}  // namespace rekindle::detail
