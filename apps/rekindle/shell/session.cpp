#include "shell/session.hpp"

#include <fmt/format.h>

#include "cli/table_options.hpp"

namespace apps::shell {
namespace {

std::string get_source_text(const std::string& line, SourceRange range) {
  return line.substr(range.begin, range.end - range.begin);
}

std::vector<std::string> list_operator_names() {
  std::vector<std::string> names;
  for (const Operator& op : get_operators()) names.emplace_back(op.name);
  return names;
}

const Operator& look_up_operator(const Token& token) {
  if (const Operator* op = find_operator(token.text)) return *op;
  throw SyntaxError(token.range, fmt::format("unknown operator '{}'{}", token.text,
                                             suggest_name(token.text, list_operator_names(), "; see 'help'")));
}

std::string format_help_line(const Operator& op) { return fmt::format("  {:<28}{}\n", op.get_usage(), op.help); }

std::string format_operator_help(const Operator& op) {
  std::string text = format_help_line(op);
  if (&op != find_operator("table")) return text;
  rk::TableOptions unused_target;
  po::options_description description;
  declare_table_options(description, unused_target);
  for (const auto& option : description.options()) {
    text += fmt::format("    {:<26}{}\n", fmt::format("--{} {}", option->long_name(), option->format_parameter()),
                        option->description());
  }
  return text;
}

std::string format_shell_help() {
  std::string text =
      "A query starts with text, table or a name, and continues with | OPERATOR. NAME = QUERY names it.\n"
      "  errors = text \"app.log\" | filter \"ERROR\" | cache\n"
      "  errors | field 5 | count_by_value | top 10\n"
      "  table \"run.h5:/points\" | where c0 > 2 | histogram c1 20\n\n";
  for (const Operator& op : get_operators()) text += format_help_line(op);
  return text + "\nRefer to columns by name, or as c0, c1, ... Tab completes, and Ctrl-C cancels.\n";
}

void check_name(const Token& name) {
  const auto is_allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c >= 0x80; };
  if (name.kind != Token::bare || !std::ranges::all_of(name.text, is_allowed))
    throw SyntaxError(name.range, fmt::format("invalid name '{}': only letters, digits and _ are allowed", name.text));
  if (find_operator(name.text) != nullptr)
    throw SyntaxError(name.range, fmt::format("'{}' is an operator; choose another name", name.text));
}

/// Why `op` cannot be applied to input of this `kind`, or null if it can.
const char* check_input_kind(const Operator& op, Dataset::Kind kind) {
  if (op.input_kind == Operator::command) return "must be on a line of its own";
  if (op.input_kind == Operator::none) return kind == Dataset::none ? nullptr : "can only start a query";
  if (kind == Dataset::none) return "needs an input: start with text, table or a name, then |";
  if (op.input_kind == Operator::lines && kind == Dataset::table)
    return "takes lines, not a table; try 'where' or 'select'";
  if (op.input_kind == Operator::table && kind != Dataset::table)
    return "takes a table; 'numbers' converts lines to a table";
  return nullptr;
}

std::uint64_t get_rdd_id(const Dataset& data) {
  return data.kind == Dataset::none ? 0 : data.visit([](const auto& rdd) { return rdd.id(); });
}

bool is_cached(const Dataset& data) {
  return data.visit([](const auto& rdd) { return rdd.get_storage_level() != rk::StorageLevel::none; });
}

}  // namespace

QueryResult Session::execute_statement(const std::string& line, int line_number) {
  const Statement statement = parse_statement(line);
  if (statement.steps.empty()) return {};
  const Operator* first = find_operator(statement.steps[0].name.text);
  if (first != nullptr && first->input_kind == Operator::command && statement.steps.size() == 1 && !statement.name)
    return handle_command(statement);
  if (statement.name) check_name(*statement.name);

  const rk::CallSite site("input", line_number);
  const Plan plan = make_plan(statement.steps, line, site);
  const Step& last = statement.steps.back();
  if (statement.name && plan.action)
    throw SyntaxError(last.get_range(),
                      fmt::format("only a dataset can be named, but '{}' is an action", last.name.text));

  ctx_.recovery();  // processes pending rank failures, so that no task is assigned to a dead worker
  for (const Dataset& data : plan.to_cache) data.visit([](const auto& rdd) { rdd.cache(); });
  if (plan.action) return plan.action();
  QueryResult result;
  if (last.name.text == "cache") {
    const std::size_t record_count = count_records(plan.data, site);
    result.note = fmt::format("cached {} {}{}", record_count, plan.data.kind == Dataset::table ? "row" : "line",
                              record_count == 1 ? "" : "s");
  } else if (!statement.name) {
    result = make_preview(plan.data, site);
  }
  if (statement.name)
    datasets_[statement.name->text] = {
        plan.data, get_source_text(line, {statement.steps[0].get_range().begin, last.get_range().end})};
  return result;
}

QueryResult Session::handle_command(const Statement& statement) {
  const Step& step = statement.steps[0];
  const Operator& op = look_up_operator(step.name);
  OperatorCall call(ctx_, step, op.get_usage(), {}, {});
  const Operator* topic = step.name.text == "help" && call.count_remaining_arguments() > 0
                              ? &look_up_operator(call.read_token("an operator"))
                              : nullptr;
  call.reject_extra_arguments();
  if (step.name.text == "help") return {topic != nullptr ? format_operator_help(*topic) : format_shell_help()};
  if (step.name.text == "list") return {list_datasets()};
  has_quit_ = true;
  return {};
}

std::string Session::list_datasets() const {
  constexpr std::array kinds{"", "lines", "counts", "table"};
  std::string text;
  for (const auto& [name, named] : datasets_) {
    text += fmt::format("{:<12} {:<7}{:<7}= {}\n", name, kinds.at(named.data.kind),
                        is_cached(named.data) ? "cached" : "", named.definition);
  }
  return text;
}

const Dataset& Session::look_up_dataset(const Step& step) const {
  const auto found = datasets_.find(step.name.text);
  if (found == datasets_.end()) {
    std::vector<std::string> known_names = list_operator_names();
    for (const auto& entry : datasets_) known_names.push_back(entry.first);
    throw SyntaxError(step.name.range,
                      fmt::format("unknown name or operator '{}'{}", step.name.text,
                                  suggest_name(step.name.text, known_names, "; see 'list' and 'help'")));
  }
  if (!step.arguments.empty()) {
    throw SyntaxError(step.arguments[0].range, fmt::format("expected | before '{}'", step.arguments[0].text));
  }
  return found->second.data;
}

Session::Plan Session::make_plan(std::vector<Step> steps, const std::string& line, rk::CallSite site) const {
  // "lineage NAME" is short for "NAME | lineage".
  if ((steps[0].name.text == "lineage" || steps[0].name.text == "unpersist") && steps[0].arguments.size() == 1) {
    const Step name{std::exchange(steps[0].arguments, {})[0], {}};
    steps.insert(steps.begin(), name);
  }
  Plan plan;
  for (const Step& step : steps) {
    if (plan.action) {
      throw SyntaxError(step.get_range(),
                        fmt::format("nothing can follow '{}', which is an action", (&step - 1)->name.text));
    }
    if (&step == steps.data() && find_operator(step.name.text) == nullptr) {
      plan.data = look_up_dataset(step);
      continue;
    }
    const Operator& op = look_up_operator(step.name);
    if (const char* reason = check_input_kind(op, plan.data.kind))
      throw SyntaxError(step.name.range, fmt::format("'{}' {}", step.name.text, reason));
    OperatorCall call(ctx_, step, op.get_usage(), plan.data, site);
    try {
      op.apply(call);
    } catch (const rk::InputError& error) {
      throw SyntaxError(step.get_range(), error.what());
    }
    call.reject_extra_arguments();
    if (get_rdd_id(call.data) != get_rdd_id(plan.data))
      call.data.visit([&](const auto& rdd) { rdd.set_name(get_source_text(line, step.get_range())); });
    if (step.name.text == "cache") plan.to_cache.push_back(call.data);
    plan.data = std::move(call.data);
    plan.action = std::move(call.action);
  }
  return plan;
}

}  // namespace apps::shell
