#include <fmt/format.h>

#include "algorithms/columns.hpp"
#include "algorithms/datasets.hpp"
#include "cli/statistics.hpp"
#include "cli/table_options.hpp"
#include "operations/rows.hpp"
#include "operations/text.hpp"
#include "shell/operator.hpp"

namespace apps::shell {
namespace {

constexpr std::int64_t max_preview_records = 20;
constexpr std::int64_t max_bin_count = 10'000;
constexpr std::size_t bar_width = 40;

Dataset make_line_dataset(Lines lines, Dataset::Kind kind = Dataset::lines) { return {kind, std::move(lines)}; }

Lines convert_to_lines(const Dataset& data, rk::CallSite site) {
  return data.kind == Dataset::table ? format_as_lines(data.rows, site) : data.text;
}

std::string format_header(const Dataset& data) {
  std::string text;
  for (const Column& column : data.columns) text += column.name + (&column == &data.columns.back() ? '\n' : '\t');
  return text;
}

std::string join_lines(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text.append(line).push_back('\n');
  return text;
}

void apply_text(OperatorCall& call) {
  call.data = make_line_dataset(call.ctx.text_file(call.read_path(), {}, call.site));
}

/// Parses one option at a time, so that an error points at the offending token.
rk::TableOptions read_table_options(OperatorCall& call) {
  rk::TableOptions options;
  po::options_description all_options;
  declare_table_options(all_options, options);
  while (call.count_remaining_arguments() > 0) {
    std::vector<std::string> arguments{call.read_token("an option").text};
    const auto option = std::ranges::find(all_options.options(), arguments[0],
                                          [](const auto& known) { return "--" + known->long_name(); });
    if (option == all_options.options().end()) {
      call.reject_argument(fmt::format("unknown option '{}'; see 'help table'", arguments[0]));
    }
    if ((*option)->semantic()->max_tokens() > 0) arguments.push_back(call.read_text("a value"));
    po::options_description description;  // without the other options, whose defaults would reset their targets
    description.add(*option);
    try {
      parse_options(description, arguments);
    } catch (const rk::InputError& error) {
      call.reject_argument(error.what());
    }
  }
  return options;
}

void apply_table(OperatorCall& call) {
  const std::string location = call.read_path();
  const rk::Table table = rk::read_table(call.ctx, location, read_table_options(call), call.site);
  call.data = {Dataset::table, {}, table.rows};
  for (std::size_t i = 0; i < table.width; ++i) {
    const std::string positional_name = fmt::format("c{}", i);
    call.data.columns.push_back(
        {table.names.empty() || table.names[i].empty() ? positional_name : table.names[i], positional_name});
  }
}

void filter_by_literal(OperatorCall& call, bool keep_matches) {
  const Pattern pattern(call.read_text("the text"), Pattern::Syntax::literal);
  call.data.text = filter_lines(call.data.text, pattern, keep_matches, call.site);
}

void apply_filter(OperatorCall& call) { filter_by_literal(call, true); }
void apply_exclude(OperatorCall& call) { filter_by_literal(call, false); }
void apply_grep(OperatorCall& call) {
  call.data.text = grep_lines(call.data.text, {call.read_text("the pattern")}, call.site);
}
void apply_words(OperatorCall& call) { call.data = make_line_dataset(split_words(call.data.text, call.site)); }

void apply_field(OperatorCall& call) {
  const std::int64_t number = call.read_integer("the field number", {.min = 1});
  const std::string separator = call.count_remaining_arguments() > 0 ? call.read_text("the separator") : "";
  call.data = make_line_dataset(extract_field(call.data.text, number, separator, call.site));
}

void convert_to_table(OperatorCall& call, bool round_integers = false) {
  if (call.data.kind == Dataset::table) return;
  const Rows rows = parse_numbers(call.data.text, call.data.kind == Dataset::counts, round_integers, call.site);
  call.data = {Dataset::table, {}, rows, {{"c0", "c0"}}};
}

void apply_numbers(OperatorCall& call) { convert_to_table(call, call.consume_trailing_keyword("--round-integers")); }

void apply_where(OperatorCall& call) {
  const std::size_t column = call.read_column();
  const Token& symbol = call.read_token("a comparison");
  if (symbol.kind != Token::symbol || symbol.text == "!") {
    call.reject_argument(fmt::format("expected one of < <= > >= == !=, not '{}'", symbol.text));
  }
  const bool is_not_equal = symbol.text == "!=";
  const Comparison comparison{column, call.read_number("the value"), is_not_equal || symbol.text[0] == '<',
                              !is_not_equal && symbol.text.ends_with('='), is_not_equal || symbol.text[0] == '>'};
  call.data.rows = filter_rows(call.data.rows, comparison, call.site);
}

void apply_select(OperatorCall& call) {
  std::vector<std::size_t> indices;
  std::vector<Column> columns;
  do {
    indices.push_back(call.read_column());
    columns.push_back(call.data.columns[indices.back()]);
  } while (call.count_remaining_arguments() > 0);
  call.data = {Dataset::table, {}, select_columns(call.data.rows, indices, call.site), columns};
}

void apply_distinct(OperatorCall& call) {
  if (call.data.kind == Dataset::table) {
    call.data.rows = deduplicate_rows(call.data.rows, call.site);
  } else {
    call.data.text = deduplicate_lines(call.data.text, call.site);
  }
}

void apply_sort(OperatorCall& call) {
  const bool descending = call.consume_trailing_keyword("desc");
  if (call.data.kind == Dataset::table) {
    call.data.rows =
        sort_rows(call.data.rows, call.read_column(call.count_remaining_arguments() > 0), descending, call.site);
  } else {
    call.data.text = sort_lines(call.data.text, descending, call.site);
  }
}

void apply_sample(OperatorCall& call) {
  const double fraction = call.read_number("the fraction");
  if (fraction < 0 || fraction > 1)
    call.reject_argument(fmt::format("the fraction must be from 0 to 1, not {}", fraction));
  const std::int64_t seed = call.count_remaining_arguments() > 0 ? call.read_integer("the seed") : 0;
  if (call.data.kind == Dataset::table) {
    call.data.rows = sample_rows(call.data.rows, fraction, seed, call.site);
  } else {
    call.data.text = sample_lines(call.data.text, fraction, seed, call.site);
  }
}

void apply_count_by_value(OperatorCall& call) {
  if (call.data.kind == Dataset::table) {
    if (call.count_remaining_arguments() > 0) apply_select(call);
    call.data.rows = canonicalize_rows(call.data.rows, call.site);
  }
  call.data = make_line_dataset(count_by_value(convert_to_lines(call.data, call.site), call.site), Dataset::counts);
}

void apply_count(OperatorCall& call) {
  call.action = [data = call.data, site = call.site] {
    return QueryResult{fmt::format("{}\n", count_records(data, site))};
  };
}

void apply_take(OperatorCall& call) {
  call.action = [count = call.read_integer("the count"), data = call.data, site = call.site] {
    return QueryResult{format_header(data) + join_lines(take_lines(convert_to_lines(data, site), count, site))};
  };
}

void apply_top(OperatorCall& call) {
  const std::int64_t count = call.read_integer("the count");
  const std::size_t column =
      call.data.kind == Dataset::table ? call.read_column(call.count_remaining_arguments() > 0) : 0;
  call.action = [count, column, data = call.data, site = call.site] {
    if (data.kind != Dataset::table)
      return QueryResult{join_lines(find_top_lines(data.text, count, data.kind == Dataset::counts, site))};
    std::string text = format_header(data);
    for (const rk::Row& row : find_top_rows(data.rows, count, column, site)) text += format_as_line(row) + '\n';
    return QueryResult{text};
  };
}

void apply_stats(OperatorCall& call) {
  convert_to_table(call);
  if (call.count_remaining_arguments() > 0) apply_select(call);
  call.action = [data = call.data] {
    const ColumnSummary summary = summarize_columns(data.rows, data.columns.size());
    std::string text = Statistics::format_header();
    for (std::size_t i = 0; i < data.columns.size(); ++i)
      text += Statistics(summary.columns[i], summary.row_count).format_line(data.columns[i].name);
    return QueryResult{text};
  };
}

std::string format_histogram(const rk::Histogram& bins) {
  const auto max_count = static_cast<double>(std::ranges::max(bins.counts));
  std::string text;
  for (std::size_t i = 0; i < bins.counts.size(); ++i) {
    const auto length =
        static_cast<std::size_t>(std::ceil(bar_width * static_cast<double>(bins.counts[i]) / max_count));
    text += fmt::format("{:13.10g} {:13.10g} {:10} {}\n", bins.edges[i], bins.edges[i + 1], bins.counts[i],
                        std::string(length, '#'));
  }
  return text;
}

void apply_histogram(OperatorCall& call) {
  convert_to_table(call);
  const bool names_column = call.count_remaining_arguments() > (call.data.columns.size() == 1 ? 1 : 0);
  const std::size_t column = call.read_column(names_column);
  const std::int64_t count = call.read_integer("the number of bins", {1, max_bin_count});
  call.action = [column, count, rows = call.data.rows, site = call.site] {
    const rk::Histogram bins = compute_histogram(rows, column, count, site);
    return bins.counts.empty() ? QueryResult{"", "the column has no finite values"}
                               : QueryResult{format_histogram(bins)};
  };
}

void apply_save(OperatorCall& call) {
  const std::string path = call.read_path();
  const bool is_hdf5 = path.find(":/") != path.npos || path.ends_with(".h5");
  if (is_hdf5 && call.data.kind != Dataset::table)
    call.reject_argument("only a table can be saved as HDF5; 'numbers' converts lines to a table");
  call.action = [path, is_hdf5, data = call.data, site = call.site] {
    if (is_hdf5) {
      save_dataset(data.rows, path, site);
    } else {
      save_lines(convert_to_lines(data, site), path, site);
    }
    return QueryResult{};
  };
}

void apply_lineage(OperatorCall& call) {
  call.action = [data = call.data] {
    return QueryResult{data.visit([](const auto& rdd) { return rdd.to_debug_string(); })};
  };
}

void apply_unpersist(OperatorCall& call) {
  call.action = [data = call.data] {
    return data.visit([](const auto& rdd) {
      const bool was_cached = rdd.get_storage_level() != rk::StorageLevel::none;
      rdd.unpersist();
      return QueryResult{"", was_cached ? "" : "the dataset was not cached"};
    });
  };
}

}  // namespace

const std::vector<Operator>& get_operators() {
  static const std::vector<Operator> operators{
      {"text", "PATH", "the lines of a file, directory or glob", Operator::none, apply_text},
      {"table", "TABLE [OPTION...]", "the rows of file.h5:/dataset, file.nc:/variable, CSV or Matrix Market",
       Operator::none, apply_table},
      {"filter", "TEXT", "the lines that contain the text", Operator::lines, apply_filter},
      {"exclude", "TEXT", "the lines that do not contain the text", Operator::lines, apply_exclude},
      {"grep", "REGEX", "the lines that match", Operator::lines, apply_grep},
      {"words", "", "each word as a line", Operator::lines, apply_words},
      {"field", "N [SEPARATOR]", "field N of each line, counting from 1", Operator::lines, apply_field},
      {"numbers", "[--round-integers]", "lines as a table with the one column c0", Operator::lines, apply_numbers},
      {"where", "COLUMN SIGN NUMBER", "the rows that pass; SIGN is < <= > >= == or !=", Operator::table, apply_where},
      {"select", "COLUMN...", "these columns", Operator::table, apply_select},
      {"distinct", "", "each line or row once", Operator::any, apply_distinct},
      {"sort", "[COLUMN] [desc]", "lines bytewise, or rows by a column", Operator::any, apply_sort},
      {"sample", "FRACTION [SEED]", "a random sample, determined by the seed", Operator::any, apply_sample},
      {"count_by_value", "[COLUMN...]", "each value, a tab and how often it occurs", Operator::any,
       apply_count_by_value},
      {"cache", "", "keep the input in the workers' memory", Operator::any, [](OperatorCall&) {}},
      {"count", "", "show the record count", Operator::any, apply_count},
      {"take", "N", "show the first N records", Operator::any, apply_take},
      {"top", "N [COLUMN]", "show the greatest; of counts, the most frequent", Operator::any, apply_top},
      {"stats", "[COLUMN...]", "show count, mean, variance and extremes", Operator::any, apply_stats},
      {"histogram", "[COLUMN] BINS", "show the distribution of a column", Operator::any, apply_histogram},
      {"save", "PATH", "write a new directory of text, or file.h5:/dataset", Operator::any, apply_save},
      {"lineage", "[NAME]", "show the RDD lineage", Operator::any, apply_lineage},
      {"unpersist", "[NAME]", "free the cache; the name remains defined", Operator::any, apply_unpersist},
      {"list", "", "show the names", Operator::command},
      {"help", "[OPERATOR]", "describe all operators, or one", Operator::command},
      {"quit", "", "end the session, as do exit and Ctrl-D", Operator::command},
  };
  return operators;
}

const Operator* find_operator(std::string_view name) {
  const auto found = std::ranges::find(get_operators(), name == "exit" ? "quit" : name, &Operator::name);
  return found != get_operators().end() ? &*found : nullptr;
}

std::size_t count_records(const Dataset& data, rk::CallSite site) {
  return data.kind == Dataset::table ? count_rows(data.rows, site) : count_lines(data.text, site);
}

QueryResult make_preview(const Dataset& data, rk::CallSite site) {
  std::vector<std::string> lines = data.kind == Dataset::counts
                                       ? find_top_lines(data.text, max_preview_records + 1, true, site)
                                       : take_lines(convert_to_lines(data, site), max_preview_records + 1, site);
  const bool has_more = std::ssize(lines) > max_preview_records;
  if (has_more) lines.pop_back();
  return {
      format_header(data) + join_lines(lines),
      has_more ? fmt::format("only {} are shown; end with take N, top N or save for more", max_preview_records) : ""};
}

}  // namespace apps::shell
