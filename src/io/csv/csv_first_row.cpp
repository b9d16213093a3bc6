#include "io/csv/csv_first_row.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <set>

#include "io/csv/csv_row_labels.hpp"

namespace rekindle::table {
namespace {

using Numbers = std::vector<double>;

/// A column that changes by equal steps for this many rows, including the first, shows that the first row is data.
constexpr std::size_t min_sequence_rows = 10;
/// The minimum number of cells for equal steps or a common notation not to be a coincidence.
constexpr std::size_t min_pattern_cells = 5;

/// NaN unless the cell is a number.
double get_number(const SampleRow& row, std::size_t column) {
  if (!row.has_kind(column, CellKind::number)) return std::numeric_limits<double>::quiet_NaN();
  const auto value = parse_cell(row.cells[column], '.');
  return value ? *value : parse_double(row.cells[column], ',').value();
}

Numbers get_row_numbers(const SampleRow& row, std::span<const std::size_t> columns) {
  Numbers numbers(columns.size());
  for (std::size_t index = 0; index < columns.size(); ++index) numbers[index] = get_number(row, columns[index]);
  return numbers;
}

Numbers get_column_numbers(SampleRows rows, std::size_t column) {
  Numbers numbers(rows.size());
  for (std::size_t index = 0; index < rows.size(); ++index) numbers[index] = get_number(rows[index], column);
  return numbers;
}

bool has_equal_steps(const Numbers& numbers) {
  if (numbers.size() < 2) return false;
  const double step = numbers[1] - numbers[0];
  const auto is_step = [&](double left, double right) { return std::abs(right - left - step) < 1e-3 * std::abs(step); };
  return std::ranges::adjacent_find(numbers, std::not_fn(is_step)) == numbers.end();
}

bool is_integer(double number) { return number == std::floor(number); }
bool is_year(double number) { return number >= 1800 && number <= 2200 && is_integer(number); }
bool is_year_series(const Numbers& numbers) {
  return has_equal_steps(numbers) && std::ranges::all_of(numbers, is_year);
}

/// The text with each run of digits replaced by "0", so that "run 7" and "run 12" are equal.
std::string get_label_pattern(std::string_view cell) {
  std::string pattern;
  for (const char character : cell) {
    if (!is_digit(character) || !pattern.ends_with('0')) pattern += is_digit(character) ? '0' : character;
  }
  return pattern;
}

bool has_label_like_first(SampleRows rows, std::size_t column) {
  if (!rows.front().has_kind(column, CellKind::text)) return false;
  const std::string pattern = get_label_pattern(rows.front().cells[column]);
  return std::ranges::any_of(rows.subspan(1), [&](const SampleRow& row) {
    return row.has_kind(column, CellKind::text) && get_label_pattern(row.cells[column]) == pattern;
  });
}

std::size_t count_fraction_digits(std::string_view cell) {
  const std::size_t mark = cell.find_first_of(".,");
  return mark == std::string_view::npos ? 0 : cell.size() - mark - 1;
}

/// Whether the first cell is an integer above a number such as "2.0", whose writer would not have omitted the fraction.
bool is_integer_above_padded(SampleRows rows, std::size_t column) {
  return count_fraction_digits(rows.front().cells[column]) == 0 && std::ranges::any_of(rows, [&](const SampleRow& row) {
           return row.has_kind(column, CellKind::number) && count_fraction_digits(row.cells[column]) > 0 &&
                  row.cells[column].ends_with('0');
         });
}

/// Whether the third differences, or the second of three numbers, are small relative to the second step.
bool is_smooth_curve(Numbers numbers) {
  if (numbers.size() < 3) return false;
  const double tolerance = std::abs(numbers[2] - numbers[1]) / 4;
  for (int order = 0; order < 3 && numbers.size() > 1; ++order) {
    std::adjacent_difference(numbers.begin(), numbers.end(), numbers.begin());
    numbers.erase(numbers.begin());
  }
  return std::ranges::all_of(numbers, [&](double difference) { return std::abs(difference) <= tolerance; });
}

/// Whether the next rows continue the first row, in the same notation. A first row that `is_default_header` needs more
/// evidence, because any first column that starts one step above 0 continues it.
bool continues_sequence(SampleRows rows, std::span<const std::size_t> columns, bool is_default_header) {
  const SampleRows head = rows.first(std::min(rows.size(), min_sequence_rows));
  const auto is_sequence = [&](std::size_t column) {
    return has_equal_steps(get_column_numbers(head, column)) && !is_integer_above_padded(head, column);
  };
  const auto is_curve = [&](std::size_t column) {
    return is_smooth_curve(get_column_numbers(head, column)) && !is_integer_above_padded(head, column);
  };
  const bool is_long = head.size() == min_sequence_rows;
  if ((is_long || !is_default_header) && std::ranges::all_of(columns, is_curve)) return true;
  if (is_long) return !is_default_header && is_sequence(columns.front());
  if (columns.size() == 1 || !std::ranges::all_of(columns, is_sequence)) return false;
  Numbers cells = get_row_numbers(rows[0], columns);
  cells.append_range(get_row_numbers(rows[1], columns));
  return head.size() > 2 || has_equal_steps(cells);
}

/// Whether `cells` are one or more runs of 0, 1, 2, ..., as in the header of pandas frames that are joined side by
/// side.
bool is_joined_counters(std::span<const std::string_view> cells) {
  std::size_t expected = 0;
  for (const std::string_view cell : cells) {
    if (cell == "0") expected = 0;
    if (cell != std::to_string(expected++)) return false;
  }
  return true;
}

/// Whether the first row is a common one, as "0" is in a column of class labels.
bool is_frequent_row(SampleRows rows) {
  const auto is_binary = [](const SampleRow& row) {
    return std::ranges::all_of(row.cells, [](std::string_view cell) { return cell == "0" || cell == "1"; });
  };
  const std::size_t repeat_count = std::ranges::count(rows.subspan(1), rows.front().cells, &SampleRow::cells);
  return (repeat_count >= 2 && repeat_count * 5 >= rows.size()) || std::ranges::all_of(rows, is_binary);
}

/// Names that are numbers are distinct, and either integers or the sorted points of an axis.
bool may_be_names(const Numbers& numbers) {
  if (std::set(numbers.begin(), numbers.end()).size() < numbers.size()) return false;
  const bool is_sorted = std::ranges::is_sorted(numbers) || std::ranges::is_sorted(numbers, std::greater());
  return std::ranges::all_of(numbers, is_integer) || (numbers.size() >= 3 && is_sorted);
}

/// Whether the first cell is outside the range of the others by a margin, which is wider for fewer rows.
bool is_outlier(SampleRows rows, std::size_t column) {
  Numbers other_numbers = get_column_numbers(rows.subspan(1), column);
  std::erase_if(other_numbers, [](double number) { return std::isnan(number); });
  if (other_numbers.size() < 2) return false;
  const auto [min, max] = std::ranges::minmax(other_numbers);
  const double margin = (max - min) * std::max(1.0, 20.0 / other_numbers.size());
  const double first = get_number(rows.front(), column);
  return max > min && (first < min - margin || first > max + margin);
}

/// Whether the first cell is an integer above fractions, or a short fraction above ones in full precision.
bool has_other_notation(SampleRows rows, std::size_t column) {
  const std::size_t digits = count_fraction_digits(rows.front().cells[column]);
  const std::size_t min_other_digits = digits == 0 ? 1 : digits + 6;
  std::size_t number_count = 0;
  std::size_t longer_count = 0;
  for (const SampleRow& row : rows.subspan(1)) {
    if (!row.has_kind(column, CellKind::number)) continue;
    ++number_count;
    if (count_fraction_digits(row.cells[column]) >= min_other_digits) ++longer_count;
  }
  return number_count > 0 && longer_count * 10 >= number_count * 9;
}

bool differs_in_majority_of_columns(SampleRows rows, std::span<const std::size_t> columns) {
  // A row of zeros, such as the start of a random walk, has no fractions in any notation.
  const auto is_zero = [&](std::size_t column) { return rows.front().cells[column] == "0"; };
  const bool is_origin = columns.size() > 1 && std::ranges::all_of(columns, is_zero);
  const bool compares_notation = !is_origin && (rows.size() - 1) * columns.size() >= min_pattern_cells;
  const bool compares_range = columns.size() > 1 || is_year(get_number(rows.front(), columns.front()));
  const auto is_true_for_majority = [&](auto test) {
    return std::ranges::count_if(columns, std::bind_front(test, rows)) * 2 > std::ssize(columns);
  };
  return (compares_range && is_true_for_majority(is_outlier)) ||
         (compares_notation && is_true_for_majority(has_other_notation));
}

bool has_empty_corner(SampleRows rows) {
  const auto starts_empty = [](const SampleRow& row) { return row.cells[0].empty(); };
  return rows.front().cells.size() > 1 && starts_empty(rows.front()) &&
         std::ranges::none_of(rows.subspan(1), starts_empty);
}

HeaderEvidence find_evidence_in_numbers(const CsvSample& sample, SampleRows rows) {
  const SampleRow& first = rows.front();
  const std::vector<std::size_t>& columns = sample.get_numeric_columns();
  if (!first.has_kind(columns.front(), CellKind::number)) return HeaderEvidence::none;
  const Numbers numbers = get_row_numbers(first, columns);
  const auto cells = std::span(first.cells).first(sample.get_width());
  const bool is_default_header = is_counter(cells);
  if (!may_be_names(numbers) && !is_joined_counters(cells)) return HeaderEvidence::none;
  if (continues_sequence(rows, columns, is_default_header)) return HeaderEvidence::none;
  if (is_default_header && is_frequent_row(rows)) return HeaderEvidence::none;
  const auto is_axis = [](const Numbers& row) {
    return is_year_series(row) || (row.size() >= min_pattern_cells && has_equal_steps(row));
  };
  if ((is_axis(numbers) && !is_axis(get_row_numbers(rows[1], columns))) ||
      differs_in_majority_of_columns(rows, columns)) {
    return HeaderEvidence::numbers;
  }
  return is_default_header ? HeaderEvidence::counter : HeaderEvidence::none;
}

}  // namespace

HeaderEvidence find_header_evidence(const CsvSample& sample, SampleRows rows) {
  if (rows.size() < 2) return HeaderEvidence::none;
  const SampleRow& first = rows.front();
  const std::vector<std::size_t>& columns = sample.get_numeric_columns();
  const auto is_missing = [&](std::size_t column) {
    return first.has_kind(column, CellKind::missing) && (column > 0 || !first.cells[0].empty());
  };
  if (std::ranges::any_of(columns, is_missing) ||
      std::ranges::any_of(sample.get_text_columns(), std::bind_front(has_label_like_first, rows))) {
    return HeaderEvidence::none;
  }
  const auto is_quoted_alone = [&](std::size_t column) {
    return first.is_quoted[column] && !first.cells[column].contains(',') &&
           rows[1].has_kind(column, CellKind::number) && !rows[1].is_quoted[column];
  };
  if (std::ranges::all_of(columns, is_quoted_alone)) return HeaderEvidence::numbers;
  const bool has_other_label = first.count_cells(CellKind::text) > 0 || has_empty_corner(rows);
  return std::max(find_evidence_in_numbers(sample, rows),
                  has_other_label ? HeaderEvidence::label : HeaderEvidence::none);
}

bool is_numeric_header_over_labels(const CsvSample& sample, SampleRows rows) {
  if (rows.size() < 2 || sample.get_width() < 2 || !has_empty_corner(rows)) return false;
  const bool has_labels = std::ranges::contains(sample.get_text_columns(), 0U) || has_counter_column(rows.subspan(1));
  std::vector<std::size_t> columns(sample.get_width() - 1);
  std::iota(columns.begin(), columns.end(), 1);
  return has_labels && (is_counter(std::span(rows.front().cells).subspan(1, columns.size())) ||
                        is_year_series(get_row_numbers(rows.front(), columns)));
}

}  // namespace rekindle::table
