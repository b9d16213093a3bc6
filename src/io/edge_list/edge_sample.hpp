#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "io/edge_list/edge_fields.hpp"

namespace rekindle::detail {

struct EdgeSampleRow {
  std::size_t line = 0;  ///< from 0
  std::string_view text;
  EdgeFields fields;
};

using EdgeSampleRows = std::span<const EdgeSampleRow>;

/// The start of an edge list, split at the separator that yields the most lines with two ids.
class EdgeSample {
 public:
  /// `file` must outlive the sample.
  EdgeSample(const InputFile& file, std::size_t skip_lines);
  EdgeSample(const EdgeSample&) = delete;
  EdgeSample& operator=(const EdgeSample&) = delete;

  const InputFile& get_file() const { return file_; }
  char get_separator() const { return separator_; }
  /// Without skipped lines, blank lines and comments.
  EdgeSampleRows get_rows() const { return rows_; }
  /// All comments, including those in skipped lines, without their marks and not split.
  EdgeSampleRows get_comments() const { return comments_; }
  bool is_whole_file() const { return is_whole_file_; }

  /// Reads the rows of the file from `first` on, beyond the sample, until `visit` returns false.
  void scan_rows(const EdgeSampleRow& first, const std::function<bool(const EdgeSampleRow&)>& visit) const;

  /// Throws `InputError` for the line of `row`.
  [[noreturn]] void reject_row(const EdgeSampleRow& row, const std::string& problem) const;

 private:
  void read_lines(std::size_t skip_lines);
  void split_rows();

  const InputFile& file_;
  std::deque<std::string> lines_;
  std::vector<EdgeSampleRow> rows_;
  std::vector<EdgeSampleRow> comments_;
  char separator_ = ' ';
  bool is_whole_file_ = false;
};

}  // namespace rekindle::detail
