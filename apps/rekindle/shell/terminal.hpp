#pragma once

#include <string>
#include <string_view>

namespace apps::shell {

enum class InputMode {
  script,
  /// The launcher reads a terminal and forwards it line by line.
  relayed,
  /// Standard input is a terminal.
  terminal,
};

/// Detects the input mode. Under a launcher, it redirects the standard streams to the user's terminal.
InputMode connect_input(bool is_launched);

/// Writes the C0 and C1 control characters and DEL as \xNN, except for tab and line feed.
std::string escape_control_characters(std::string_view text);

}  // namespace apps::shell
