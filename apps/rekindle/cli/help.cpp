#include "cli/help.hpp"

#include <fmt/format.h>

#include <sstream>

namespace apps {

std::string format_command_help(const CommandInfo& info, const po::options_description& description) {
  std::ostringstream help;
  help << "Usage: rekindle " << info.name;
  for (const auto& option : description.options()) {
    if (!option->semantic()->is_required()) continue;
    help << " --" << option->long_name() << ' ' << option->format_parameter()
         << (option->semantic()->max_tokens() > 1 ? "..." : "");
  }
  help << " [OPTION...]\n\n" << info.summary << ".\n";
  if (*info.details != '\0') help << info.details << '\n';
  help << "\nExample:\n  rekindle " << info.example << "\n\n" << description;
  return help.str();
}

std::string format_program_help() {
  std::string help = "Usage: rekindle COMMAND [OPTION...]\n\nCommands:\n";
  for (const auto& [name, info] : get_commands()) help += fmt::format("  {:<11}{}\n", name, info.summary);
  return help +
         "\nExamples:\n"
         "  rekindle kmeans --input points.h5:/points --k 8\n"
         "  rekindle-run -n 8 rekindle kmeans --input points.h5:/points --k 8\n"
         "\n'rekindle COMMAND --help' describes a command, and 'rekindle --version' prints the version.\n"
         "Exit status: 0 finished, 1 failed, 2 invalid usage or input, 75 checkpointed and needs a requeue.\n";
}

}  // namespace apps
