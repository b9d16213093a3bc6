#include "io/csv/csv_total_row.hpp"

#include <algorithm>
#include <array>

#include "io/text/cells.hpp"
#include "io/text/columns.hpp"

namespace rekindle::table {

bool TotalRowCheck::applies_to(const CsvFormat& format) { return !std::ranges::contains(format.columns, 0U); }

void TotalRowCheck::add_line(std::string_view line, const LineScanner& lines) {
  static constexpr std::array<std::string_view, 6> labels{"total", "total:", "totals", "grand total", "sum", "average"};
  const auto is_padding = [&](char character) {
    return character == format_.separator || character == '"' || character == ' ' || character == '\t';
  };
  const auto begin = std::ranges::find_if_not(line, is_padding);
  if (begin == line.end() || is_comment(line, format_.comments)) return;
  const auto ends_label = [&](char character) { return character == format_.separator || character == '"'; };
  const std::string_view label = trim_blanks({begin, std::find_if(begin, line.end(), ends_label)});
  // pandas labels margins "All". In capitals, it is a code such as a currency's.
  const bool is_total = label == "All" || std::ranges::any_of(labels, [&](std::string_view total) {
                          return equals_ignoring_case(label, total);
                        });
  total_line_ = is_total ? lines.get_line_count() : 0;
  if (is_total) ++total_count_;
}

void TotalRowCheck::check_last_row(const LineScanner& lines) const {
  if (total_count_ != 1 || total_line_ == 0) return;
  lines.reject_line("the last row seems to contain totals; remove it, or rename it if it is data",
                    lines.get_line_count() - total_line_);
}

}  // namespace rekindle::table
