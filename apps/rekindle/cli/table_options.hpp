#pragma once

// The options that control how a table is read.

#include <functional>
#include <rekindle/table.hpp>

#include "cli/command.hpp"

namespace apps {

void declare_table_options(po::options_description& description, rk::TableOptions& target);

/// `--NAME-options`, whose argument holds the table options for the table that `--NAME` specifies.
class SecondaryTableOptions {
 public:
  explicit SecondaryTableOptions(std::string name) : name_(std::move(name)) {}

  void declare_options(po::options_description& description);

  /// Calls `load` with the parsed options, or with `defaults` if there are none. An `InputError` that recommends a
  /// table option is rethrown with the instruction to pass it in `--NAME-options`.
  void load_table(const rk::TableOptions& defaults, const std::function<void(rk::TableOptions)>& load) const;

 private:
  void parse_argument(const std::string& argument);

  std::string name_;
  std::optional<rk::TableOptions> options_;
};

}  // namespace apps
