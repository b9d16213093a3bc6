#pragma once

#include <map>
#include <string>
#include <vector>

#include "options.hpp"

namespace rekindle::launcher {

using Variables = std::map<std::string, std::string>;

struct Command {
  Variables variables;  ///< these override the supervisor's environment
  std::vector<std::string> arguments;

  /// The command in shell syntax.
  std::string to_string() const;
};

/// The mpirun command for a job whose ranks need `variables`. The user's settings take precedence.
Command make_mpirun_command(const Options& options, const Variables& variables);

}  // namespace rekindle::launcher
