#include <fmt/format.h>
#include <unistd.h>

#include <iostream>
#include <rekindle/version.hpp>

#include "cli/command.hpp"
#include "cli/report.hpp"
#include "shell/interrupt_guard.hpp"
#include "shell/line_editor.hpp"
#include "shell/session.hpp"
#include "shell/terminal.hpp"

namespace apps::shell {
namespace {

constexpr int interrupted_status = 128 + SIGINT;

/// The read-eval-print loop.
class Repl {
 public:
  Repl(rk::Context& ctx, bool prints_json, bool prints_time)
      : ctx_(ctx),
        prints_json_(prints_json),
        prints_time_(prints_time),
        input_mode_(connect_input(!ctx.cluster().mpi_version.empty())),
        session_(ctx) {
    if (input_mode_ == InputMode::terminal) editor_.emplace([this] { return make_completion_context(); });
  }

  Report run() {
    // Outside an `InterruptGuard`, Ctrl-C has nothing to cancel.
    if (input_mode_ == InputMode::terminal) std::signal(SIGINT, SIG_IGN);
    if (is_interactive()) print_banner();
    while (!session_.has_quit() && (is_interactive() || exit_status_ != interrupted_status)) {
      const std::optional<std::string> line = read_line();
      if (!line) break;
      execute_line(*line);
      if (!std::cout.flush()) throw rk::Error("cannot write to standard output");
    }
    return {Json::object({{"answers", answers_}}), "", is_interactive() ? 0 : exit_status_};
  }

 private:
  bool is_interactive() const { return input_mode_ != InputMode::script; }

  void print_banner() const {
    std::uint64_t worker_count = 0;
    std::uint64_t thread_count = 0;
    for (const rk::RankInfo& rank : ctx_.cluster().ranks) {
      if (rank.threads > 0 && !rank.spare) {
        ++worker_count;
        thread_count += rank.threads;
      }
    }
    print_to_stderr(fmt::format("Rekindle {} (workers: {}, threads: {}). Type help, or quit.\n", rk::version(),
                                worker_count, thread_count));
    if (input_mode_ == InputMode::relayed)
      print_to_stderr(
          "For line editing, and a Ctrl-C that cancels only the query, use rekindle-run on the host of rank 0.\n");
  }

  CompletionContext make_completion_context() const {
    CompletionContext context;
    for (const Operator& op : get_operators()) {
      const bool is_leading = op.input_kind == Operator::command || op.input_kind == Operator::none;
      if (is_leading || std::string_view(op.arguments) == "[NAME]") context.leading_operators.emplace_back(op.name);
      if (!is_leading) context.piped_operators.emplace_back(op.name);
    }
    for (const auto& [name, named] : session_.get_named_datasets()) {
      std::vector<std::string>& columns = context.names[name];
      for (const Column& column : named.data.columns) columns.push_back(column.name);
    }
    return context;
  }

  std::optional<std::string> read_line() {
    ++line_number_;
    if (editor_) return editor_->read_line();
    if (input_mode_ == InputMode::relayed) print_to_stderr(prompt);
    std::string line;
    if (!std::getline(std::cin, line)) return std::nullopt;
    if (line.starts_with("\xff\xfe") || line.starts_with("\xfe\xff"))
      throw rk::InputError("the script is in UTF-16; save it as UTF-8");
    return line.starts_with("\xef\xbb\xbf") ? line.substr(3) : line;
  }

  void execute_line(const std::string& line) {
    const InterruptGuard guard(false);
    const auto start = std::chrono::steady_clock::now();
    const std::uint64_t previous_job_count = ctx_.metrics().jobs;
    try {
      QueryResult result = session_.execute_statement(line, line_number_);
      const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
      print_result(result.text, guard);
      if ((is_interactive() || prints_time_) && ctx_.metrics().jobs > previous_job_count)
        result.note += fmt::format("{}{:.1f} ms", result.note.empty() ? "" : "; ", time.count());
      if (!result.note.empty()) print_to_stderr(fmt::format("({})\n", result.note));
      if (guard.is_interrupted() && !is_interactive()) throw rk::Cancelled();
    } catch (const SyntaxError& error) {
      report_error(error, 2);
      print_to_stderr(format_caret_diagnostic(line, error.range));
    } catch (const rk::Cancelled& cancelled) {
      report_error(cancelled, interrupted_status);
    } catch (const rk::InputError& error) {
      report_error(error, 2);
    } catch (const std::exception& error) {
      report_error(error, 1);
    }
  }

  void print_result(const std::string& text, const InterruptGuard& guard) {
    if (prints_json_) {
      if (!text.empty()) answers_.push_back(text);
      return;
    }
    constexpr std::size_t chunk_bytes = 4096;
    const std::string output =
        is_interactive() && ::isatty(STDOUT_FILENO) != 0 ? escape_control_characters(text) : text;
    for (std::size_t offset = 0; offset < output.size(); offset += chunk_bytes) {
      if (guard.is_interrupted()) throw rk::Cancelled();
      std::cout << std::string_view(output).substr(offset, chunk_bytes) << std::flush;
    }
  }

  void report_error(const std::exception& error, int status) {
    exit_status_ = std::max(exit_status_, status);
    print_to_stderr(is_interactive() ? fmt::format("{}{}\n", status == interrupted_status ? "\n" : "", error.what())
                                     : fmt::format("rekindle: line {}: {}\n", line_number_, error.what()));
  }

  static void print_to_stderr(const std::string& text) { std::cerr << escape_control_characters(text); }

  rk::Context& ctx_;
  const bool prints_json_;
  const bool prints_time_;
  const InputMode input_mode_;
  Session session_;
  std::optional<LineEditor> editor_;
  std::vector<std::string> answers_;
  int line_number_ = 0;
  int exit_status_ = 0;
};

class ShellCommand : public Command {
 public:
  void declare_options(po::options_description& description) override {
    description.add_options()("time", make_flag_value(prints_time_), "show each query's time in a script too");
  }

  Report run(Invocation& invocation) override {
    return Repl(invocation.ctx, invocation.is_provided("json"), prints_time_).run();
  }

 private:
  bool prints_time_ = false;
};

const Registration shell_registration({
    .name = "shell",
    .summary = "Answer queries on data that stays cached across the ranks",
    .details =
        "Reads queries from the terminal, or a script from standard input. Type 'help' there for the operators.\n"
        "On several ranks, start it as: rekindle-run -n 8 rekindle shell",
    .example = R"(shell <<< 'text "app.log" | filter "ERROR" | count')",
    .create = make_command<ShellCommand>,
});

}  // namespace
}  // namespace apps::shell
