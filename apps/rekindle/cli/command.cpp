#include "cli/command.hpp"

namespace apps {
namespace {

std::map<std::string, CommandInfo>& get_registry() {
  static std::map<std::string, CommandInfo> registry;
  return registry;
}

}  // namespace

Registration::Registration(const CommandInfo& info) { get_registry().emplace(info.name, info); }

const std::map<std::string, CommandInfo>& get_commands() { return get_registry(); }

}  // namespace apps
