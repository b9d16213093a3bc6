#include "io/file_system/part_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <string_view>

#include <rekindle/detail/io/output.hpp>
#include <rekindle/error.hpp>
#include <rekindle/parse_number.hpp>

namespace rekindle::detail {
namespace {

constexpr std::string_view part_prefix = "part-";
constexpr const char* manifest_name = "/.parts";
constexpr std::string_view manifest_format = "rekindle-parts-v1";
constexpr std::size_t min_part_digits = 5;

std::optional<std::size_t> parse_part_number(std::string_view name) {
  if (!name.starts_with(part_prefix)) return {};
  name.remove_prefix(part_prefix.size());
  for (const std::string_view suffix : {".gz", ".bz2", ".xz", ".lzma", ".zst", ".lz4"}) {
    if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
  }
  if (name.size() < min_part_digits) return {};
  return parse_number<std::size_t>(name);
}

std::size_t read_part_count(const std::string& directory) {
  std::ifstream manifest(directory + manifest_name);
  std::string format;
  std::size_t part_count = 0;
  return manifest >> format >> part_count && format == manifest_format ? part_count : 0;
}

std::string write_file(const std::string& path, std::string_view content) {
  FileWriter file(path);
  file.write(content);
  file.finish(SyncMode::deferred);
  return path;
}

}  // namespace

std::string make_part_name(std::size_t partition, std::size_t partition_count) {
  const auto digit_count = std::max(min_part_digits, fmt::formatted_size("{}", partition_count - 1));
  return fmt::format("{}{:0{}}", part_prefix, partition, digit_count);
}

std::vector<std::string> mark_complete(const std::string& directory, std::size_t partition_count) {
  return {write_file(directory + manifest_name, fmt::format("{} {}\n", manifest_format, partition_count)),
          write_file(directory + "/" + success_marker_name, "")};
}

void check_no_part_missing(const std::string& directory, const std::vector<std::string>& names) {
  std::vector<std::size_t> part_numbers;
  for (const auto& name : names) {
    if (const auto number = parse_part_number(name)) part_numbers.push_back(*number);
  }
  std::ranges::sort(part_numbers);
  std::size_t first_missing = 0;
  for (const auto number : part_numbers) first_missing += number == first_missing;
  const auto expected_count = std::max(read_part_count(directory), part_numbers.empty() ? 0 : part_numbers.back() + 1);
  if (first_missing < expected_count) {
    throw InputError(
        fmt::format("{0} is incomplete: {1} is missing. To read the other parts, use the input path '{0}/part-*'",
                    directory, make_part_name(first_missing, expected_count)));
  }
}

}  // namespace rekindle::detail
