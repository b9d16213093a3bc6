#pragma once

#include <cstdint>
#include <string_view>

#include "io/csv/csv_format.hpp"
#include "io/text/line_scanner.hpp"

namespace rekindle::table {

/// Rejects a spreadsheet's last row of totals, which would be read as data if its label is in an unselected column.
/// Earlier rows with such a label make it an ordinary category.
class TotalRowCheck {
 public:
  /// `format` must outlive the check.
  explicit TotalRowCheck(const CsvFormat& format) : format_(format) {}

  static bool applies_to(const CsvFormat& format);

  /// `line` is the last one read from `lines`.
  void add_line(std::string_view line, const LineScanner& lines);
  /// Call at the end of the file.
  void check_last_row(const LineScanner& lines) const;

 private:
  const CsvFormat& format_;
  std::uint64_t total_count_ = 0;
  std::uint64_t total_line_ = 0;  ///< of the last row, from 1; 0 unless that is labelled as a total
};

}  // namespace rekindle::table
