#pragma once

#include <functional>
#include <rekindle/rdd.hpp>

#include "cli/option_values.hpp"
#include "shell/syntax.hpp"

namespace apps::shell {

namespace rk = rekindle;

struct Column {
  std::string name;
  /// "c" and the zero-based index in the source. It does not change when other columns are dropped.
  std::string positional_name;
};

/// The input or output of an operator. Counts are lines of "value<TAB>count", so operators on lines accept them.
struct Dataset {
  enum Kind { none, lines, counts, table };
  Kind kind = none;
  rk::Rdd<std::string> text;
  rk::Rdd<rk::Row> rows;
  std::vector<Column> columns;

  /// Calls `visitor` with the RDD.
  template <class Visitor>
  auto visit(Visitor visitor) const {
    return kind == table ? visitor(rows) : visitor(text);
  }
};

struct QueryResult {
  std::string text;  ///< complete lines, for standard output
  std::string note;  ///< for standard error
};

/// The arguments, input and output of one step of a pipeline. The `read_*` functions consume one argument each, and
/// throw `SyntaxError` if it is missing or invalid. `parameter` names it in the message.
class OperatorCall {
 public:
  OperatorCall(rk::Context& ctx, const Step& step, std::string usage, Dataset data, rk::CallSite site)
      : ctx(ctx), data(std::move(data)), site(site), step_(step), usage_(std::move(usage)) {}

  std::size_t count_remaining_arguments() const { return step_.arguments.size() - next_index_; }
  const Token& read_token(const char* parameter);
  /// Rejects an unquoted symbol such as `>`.
  std::string read_text(const char* parameter);
  /// As `read_text`, with a leading "~/" expanded.
  std::string read_path();
  std::int64_t read_integer(const char* parameter, IntegerRange range = {});
  double read_number(const char* parameter);
  /// The index of the column that the next argument names. If `has_argument` is false, the table must have one column.
  std::size_t read_column(bool has_argument = true);
  /// Removes the last argument if it is the unquoted `keyword`, and returns whether it was.
  bool consume_trailing_keyword(std::string_view keyword);
  /// Throws `SyntaxError` at the argument that was read last.
  [[noreturn]] void reject_argument(const std::string& reason) const;
  void reject_extra_arguments() const;

  rk::Context& ctx;
  /// The operator's input, which it replaces by its output.
  Dataset data;
  /// The line of the session, which identifies the step in lineage, progress and reports.
  const rk::CallSite site;
  /// Set by an operator that ends a pipeline. It runs after the whole statement has been validated.
  std::function<QueryResult()> action;

 private:
  Step step_;
  std::string usage_;
  std::size_t next_index_ = 0;
};

struct Operator {
  /// The kind of input that the operator accepts. A `command` has none, and is handled by `Session`.
  enum InputKind { command, none, any, lines, table };

  const char* name;
  const char* arguments;
  const char* help;
  InputKind input_kind;
  void (*apply)(OperatorCall&) = nullptr;

  std::string get_usage() const { return *arguments == '\0' ? name : std::string(name) + ' ' + arguments; }
};

/// In the order of the help.
const std::vector<Operator>& get_operators();
/// Null if `name` is not an operator.
const Operator* find_operator(std::string_view name);

std::size_t count_records(const Dataset& data, rk::CallSite site);
/// The first records of `data`: the result of a pipeline that does not end in an action.
QueryResult make_preview(const Dataset& data, rk::CallSite site);

}  // namespace apps::shell
