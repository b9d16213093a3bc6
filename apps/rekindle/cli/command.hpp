#pragma once

// A command of the `rekindle` program is a `Command` that a file in the directory `commands` registers.

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <rekindle/context.hpp>
#include <string>

#include "cli/option_values.hpp"

namespace apps {

namespace rk = rekindle;

/// Defined in cli/report.hpp, so that only its users compile the JSON library.
struct Report;

/// One run of a command.
struct Invocation {
  rk::Context& ctx;
  /// The command's own options, without `--json` and `--help`.
  const po::options_description& description;
  po::variables_map options;
  std::optional<std::chrono::steady_clock::time_point> load_end_time;

  /// Whether the option is on the command line. A default value does not count.
  bool is_provided(const std::string& name) const { return options.contains(name) && !options[name].defaulted(); }
  /// Call when the input is in memory. The time before is reported as `load`, and the time after as `iterate`.
  void mark_loaded() { load_end_time = std::chrono::steady_clock::now(); }
};

class Command {
 public:
  virtual ~Command() = default;

  /// Declares the options, with members as their targets. Those are assigned before `run` is called.
  virtual void declare_options(po::options_description&) {}
  virtual Report run(Invocation& invocation) = 0;
};

struct CommandInfo {
  const char* name;
  const char* summary;  ///< one line for the list of commands
  const char* details;  ///< the rest of the help's description; may be empty
  const char* example;  ///< the arguments after "rekindle"
  std::unique_ptr<Command> (*create)();
};

template <class Derived>
std::unique_ptr<Command> make_command() {
  return std::make_unique<Derived>();
}

/// Adds a command to the program when defined at namespace scope.
struct Registration {
  explicit Registration(const CommandInfo& info);
};

/// All registered commands, by name.
const std::map<std::string, CommandInfo>& get_commands();

}  // namespace apps
