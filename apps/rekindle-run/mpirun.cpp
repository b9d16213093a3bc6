#include "mpirun.hpp"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <filesystem>
#include <set>

#include "common/log_level.hpp"
#include "posix.hpp"
#include "rank_wrapper.hpp"

namespace rekindle::launcher {
namespace {

constexpr bool is_open_mpi = REKINDLE_OPEN_MPI;
constexpr bool is_open_mpi_5 = REKINDLE_OPEN_MPI_5;
constexpr bool has_ulfm = REKINDLE_ULFM;

std::string quote_argument(const std::string& argument) {
  const auto is_unquoted = [](unsigned char c) { return std::isalnum(c) != 0 || std::strchr("-_./:,=", c) != nullptr; };
  if (!argument.empty() && std::ranges::all_of(argument, is_unquoted)) return argument;
  std::string text = "'";
  for (const char c : argument) text += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return text + "'";
}

std::string get_mpirun_path(const Options& options) {
  if (!options.mpirun.empty()) return options.mpirun;
  return ::access(REKINDLE_MPIRUN, X_OK) == 0 ? REKINDLE_MPIRUN : "mpirun";
}

bool has_binding_option(const Options& options) {
  const auto requests_cores = [](std::string argument) {
    for (char& c : argument) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    return argument.contains(":pe=") || argument.contains("pe-list=");
  };
  return options.has_mpirun_option(
             {"bind-to", "bindto", "cpu-set", "cpu-list", "cpus-per-proc", "cpus-per-rank", "rankfile"}) ||
         std::ranges::any_of(options.mpirun_arguments, requests_cores);
}

/// Open MPI's parameters are set as variables, which the user's own variables and `--mca` options override.
void set_default_parameters(const Options& options, Command& command) {
  const auto set_default = [&](const std::string& name, const char* value) {
    const auto parameter = name.substr(name.find("MCA_") + 4);
    const bool is_provided = std::ranges::contains(options.mpirun_arguments, parameter);
    if (!is_provided && get_variable(name.c_str()).empty()) command.variables.emplace(name, value);
  };
  if (has_ulfm && options.recovery) set_default("OMPI_MCA_pml", "ob1");
  if (options.may_use_remote_hosts()) {
    // Without these, an unresponsive host is detected only after about 8 minutes.
    for (const std::string prefix : {"PRTE_MCA_", "OMPI_MCA_"}) {
      set_default(prefix + "oob_tcp_keepalive_time", "10");
      set_default(prefix + "oob_tcp_keepalive_intvl", "5");
      set_default(prefix + "oob_tcp_keepalive_probes", "4");
    }
  } else {
    set_default("OMPI_MCA_pml", "ob1");
    set_default("OMPI_MCA_btl", is_open_mpi_5 ? "self,sm" : "self,vader");
  }
  // That PML does not use UCX, whose memory hooks would still spin in each rank as it starts.
  if (command.variables.contains("OMPI_MCA_pml") && get_variable("UCX_MEM_EVENTS").empty())
    command.variables.emplace("UCX_MEM_EVENTS", "n");
}

/// mpirun exports a variable to remote hosts only if `-x` names it.
std::set<std::string> list_exported_variables(const Variables& variables) {
  std::set<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view assignment = *entry;
    names.emplace(assignment.substr(0, assignment.find('=')));
  }
  for (const auto& [name, value] : variables) names.insert(name);
  std::erase_if(names, [](const std::string& name) { return !name.starts_with("REKINDLE_"); });
  return names;
}

bool has_output_option(const Options& options) {
  return options.has_mpirun_option({"output", "tag-output", "timestamp-output", "merge-stderr-to-stdout",
                                    "output-filename", "output-directory", "xml"});
}

}  // namespace

std::string Command::to_string() const {
  std::string text;
  for (const auto& [name, value] : variables) text += name + "=" + quote_argument(value) + " ";
  for (const auto& argument : arguments) text += quote_argument(argument) + " ";
  text.pop_back();
  return text;
}

Command make_mpirun_command(const Options& options, const Variables& variables) {
  Command command{variables, {get_mpirun_path(options)}};
  const auto add_arguments = [&](const std::vector<std::string>& arguments) {
    command.arguments.append_range(arguments);
  };
  if (options.requested_log_level) {
    command.variables["REKINDLE_LOG_LEVEL"] = detail::get_log_level_name(*options.requested_log_level);
  }
  if (is_open_mpi) {
    set_default_parameters(options, command);
    if (has_ulfm && options.recovery && !options.has_mpirun_option({"with-ft"})) add_arguments({"--with-ft", "ulfm"});
    // By default Open MPI binds a rank, and thus all of its threads, to one core.
    if (!has_binding_option(options)) add_arguments({"--bind-to", "none"});
    // The driver is mostly idle and needs no slot of its own.
    if (!options.has_mpirun_option({"oversubscribe", "nooversubscribe"})) add_arguments({"--oversubscribe"});
    // Otherwise mpirun buffers an incomplete line and joins it to the next, even one of the other stream.
    if (is_open_mpi_5 && !has_output_option(options)) add_arguments({"--output", ":raw"});
    if (options.may_use_remote_hosts()) {
      for (const auto& name : list_exported_variables(command.variables)) add_arguments({"-x", name});
    }
  }
  add_arguments(options.mpirun_arguments);
  if (variables.contains("REKINDLE_STATUS_FILE")) {
    add_arguments({std::filesystem::read_symlink("/proc/self/exe"), std::string(rank_wrapper_option)});
  }
  add_arguments(options.program);
  return command;
}

}  // namespace rekindle::launcher
