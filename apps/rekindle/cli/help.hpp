#pragma once

#include <string>

#include "cli/command.hpp"

namespace apps {

std::string format_command_help(const CommandInfo& info, const po::options_description& description);
std::string format_program_help();

}  // namespace apps
