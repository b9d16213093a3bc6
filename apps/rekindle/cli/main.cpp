#include <fmt/format.h>

#include <iostream>
#include <rekindle/version.hpp>

#include "cli/help.hpp"
#include "cli/report.hpp"

namespace apps {
namespace {

using Clock = std::chrono::steady_clock;

constexpr unsigned help_width = 100;

void write_to_stdout(const std::string& text) {
  if (!(std::cout << text << std::flush)) throw rk::Error("cannot write to standard output");
}

/// One line, in which doubles round-trip, NaN and the infinities are null, and invalid UTF-8 becomes U+FFFD.
std::string format_json_output(Json result, const Invocation& invocation, Clock::time_point start) {
  const auto to_seconds = [](Clock::duration time) { return std::chrono::duration<double>(time).count(); };
  const Clock::time_point end = Clock::now();
  const Clock::time_point load_end = invocation.load_end_time.value_or(start);
  const auto recovery = invocation.ctx.recovery();
  Json output;
  output["result"] = std::move(result);
  output["seconds"] = {{"total", to_seconds(end - start)},
                       {"load", to_seconds(load_end - start)},
                       {"iterate", to_seconds(end - load_end)}};
  output["recovery"] = {{"ranks_lost", recovery.ranks_lost},
                        {"spares_used", recovery.spares_used},
                        {"partitions_rebuilt", recovery.partitions_rebuilt},
                        {"resumed_from_round", recovery.resumed_from_round}};
  return output.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

void run_command(rk::Context& ctx, const CommandInfo& info) {
  const Clock::time_point start = Clock::now();
  const std::unique_ptr<Command> command = info.create();
  po::options_description own_options("Options", help_width);
  command->declare_options(own_options);
  po::options_description all_options = own_options;
  bool prints_json = false;
  auto add = all_options.add_options();
  add("json", make_flag_value(prints_json), "print one JSON object with the result, times and recovery counts");
  add("help,h", "print this help");

  Invocation invocation{ctx, own_options};
  try {
    invocation.options = parse_options(all_options, {ctx.args().begin() + 1, ctx.args().end()});
  } catch (const rk::InputError& error) {
    throw rk::InputError(fmt::format("{}; see 'rekindle {} --help'", error.what(), info.name));
  }
  if (invocation.is_provided("help")) {
    write_to_stdout(format_command_help(info, all_options) + "\n" + rk::get_runtime_options_help());
    return;
  }
  ctx.set_checkpoint_version("rekindle commands 1");
  ctx.trust_bound_values();
  ctx.declare_pure();
  Report report = command->run(invocation);
  write_to_stdout(prints_json ? format_json_output(report.result, invocation, start) : report.text);
  if (report.exit_status != 0) throw rk::Exit{report.exit_status};
}

void dispatch_command(rk::Context& ctx) {
  if (ctx.args().empty()) throw rk::InputError("missing command\n\n" + format_program_help());
  const std::string& name = ctx.args().front();
  if (name == "--version") {
    write_to_stdout(fmt::format("rekindle {}\n", rk::version()));
  } else if (name == "--help" || name == "-h") {
    write_to_stdout(format_program_help() + "\n" + rk::get_runtime_options_help());
  } else if (const auto found = get_commands().find(name); found != get_commands().end()) {
    run_command(ctx, found->second);
  } else {
    throw rk::InputError(fmt::format("unknown command '{}'; see 'rekindle --help'", name));
  }
}

}  // namespace
}  // namespace apps

int main(int argc, char** argv) { return rekindle::run(argc, argv, apps::dispatch_command); }
