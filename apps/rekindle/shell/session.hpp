#pragma once

#include <map>

#include "shell/operator.hpp"

namespace apps::shell {

/// Executes the statements of one shell, and holds its named datasets.
class Session {
 public:
  struct NamedDataset {
    Dataset data;
    std::string definition;
  };

  explicit Session(rk::Context& ctx) : ctx_(ctx) {}

  /// Throws `SyntaxError`, or the exception of a job. In both cases the named datasets are unchanged.
  QueryResult execute_statement(const std::string& line, int line_number);

  bool has_quit() const { return has_quit_; }
  const std::map<std::string, NamedDataset>& get_named_datasets() const { return datasets_; }

 private:
  struct Plan {
    Dataset data;
    std::vector<Dataset> to_cache;
    std::function<QueryResult()> action;
  };

  QueryResult handle_command(const Statement& statement);
  std::string list_datasets() const;
  Plan make_plan(std::vector<Step> steps, const std::string& line, rk::CallSite site) const;
  const Dataset& look_up_dataset(const Step& step) const;

  rk::Context& ctx_;
  std::map<std::string, NamedDataset> datasets_;
  bool has_quit_ = false;
};

}  // namespace apps::shell
