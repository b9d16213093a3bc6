#include "cli/table_options.hpp"

#include <fmt/format.h>

#include <boost/program_options/parsers.hpp>

namespace apps {

void declare_table_options(po::options_description& description, rk::TableOptions& target) {
  rk::CsvOptions& csv = target.csv;
  auto add = description.add_options();
  add("columns", make_list_value(target.columns, "LIST"),
      "the columns to use: names, numbers from 1 or ranges, as in 1-4,mass");
  add("raw", make_flag_value(target.raw), "HDF5, NetCDF: ignore fill values, valid ranges, scale, offset and units");
  add("round-integers", make_flag_value(target.round_integers),
      "read integers that a double cannot hold as the nearest double");
  add("separator",
      make_choice_value(csv.separator, {{",", ','}, {";", ';'}, {"|", '|'}, {"tab", '\t'}, {"space", ' '}})
          ->value_name("CHAR"),
      "CSV: one of , ; | tab space (default: detected)");
  add("decimal", make_choice_value(csv.decimal, {{".", '.'}, {",", ','}})->value_name("CHAR"),
      "CSV: the decimal mark, . or , (default: detected)");
  add("header", make_yes_no_value(csv.header), "CSV: whether the first row names the columns (default: detected)");
  add("skip-lines", make_integer_value(csv.skip_lines, "N"), "CSV: lines to ignore at the start of each file");
  add("skip-after-header", make_integer_value(csv.skip_after_header, "N"),
      "CSV: lines to ignore below the header, such as units");
  add("comments", make_yes_no_value(csv.comments),
      "CSV: whether lines that start with # are comments (default: detected)");
  add("empty-rows",
      make_choice_value(csv.empty_rows, {{"skip", rk::EmptyRows::skip}, {"missing", rk::EmptyRows::missing}}),
      "CSV: how to read a row whose cells are all empty");
  add("missing", make_list_value(csv.missing, "LIST"), "CSV: further cells that mark a missing value, as in ND,-999");
}

void SecondaryTableOptions::declare_options(po::options_description& description) {
  const std::string help = fmt::format("table options for --{0}, as in --{0}-options='--header no'", name_);
  const auto parse = [this](const std::string& argument) { parse_argument(argument); };
  description.add_options()((name_ + "-options").c_str(), make_text_value("'...'")->notifier(parse), help.c_str());
}

void SecondaryTableOptions::parse_argument(const std::string& argument) {
  try {
    const std::vector<std::string> arguments = po::split_unix(argument);
    if (arguments.empty()) return;
    po::options_description description;
    declare_table_options(description, options_.emplace());
    parse_options(description, arguments);
  } catch (const std::runtime_error& error) {
    throw rk::InputError(fmt::format("--{}-options='{}': {}", name_, argument, error.what()));
  }
}

void SecondaryTableOptions::load_table(const rk::TableOptions& defaults,
                                       const std::function<void(rk::TableOptions)>& load) const {
  try {
    load(options_.value_or(defaults));
  } catch (const rk::InputError& error) {
    const std::string_view message = error.what();
    rk::TableOptions unused_target;
    po::options_description description;
    declare_table_options(description, unused_target);
    const auto is_recommended = [&](const auto& option) { return message.contains("--" + option->long_name()); };
    if (std::ranges::none_of(description.options(), is_recommended)) throw;
    throw rk::InputError(fmt::format("{0}\nFor --{1}, pass that option inside --{1}-options='...'", message, name_));
  }
}

}  // namespace apps
