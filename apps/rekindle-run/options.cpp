#include "options.hpp"

#include <algorithm>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/variables_map.hpp>
#include <limits>
#include <sstream>

#include "common/option_values.hpp"
#include "posix.hpp"

namespace rekindle::launcher {
namespace {

namespace po = boost::program_options;

constexpr const char* usage_header = R"(Usage: rekindle-run [OPTION]... [MPIRUN OPTION]... PROGRAM [ARGUMENT]...

Runs a Rekindle program under mpirun with recovery enabled, restarts it if it loses its driver,
and exits with the program's own status.

)";

constexpr const char* usage_footer = R"(
Any other option before PROGRAM is passed to mpirun, and overrides the default for that setting.
Among those, -n N sets the number of ranks: one driver and N - 1 workers and spares.
SIGUSR1 makes the job write a checkpoint and exit with status 75.

Example:
  rekindle-run -n 9 rekindle kmeans --input run.h5:/points --k 20 --spares 1 --checkpoint-dir saved
)";

/// The result stores into `options`.
po::options_description describe_options(Options& options) {
  using namespace option_values;
  po::options_description description(100);
  auto add_option = description.add_options();
  add_option("max-restarts", bind_value<Integer<0, 1000>>(options.max_restarts, "N"),
             "restart the job at most N times (default 3)");
  add_option("give-up-status", bind_value<Integer<1, 255>>(options.give_up_status, "N"),
             "the exit status if restarts are exhausted or impossible (default 1)");
  add_option("start-timeout", bind_value<Seconds<1>>(options.start_timeout_s, "S"),
             "timeout in seconds for MPI's start-up (default 120)");
  add_option("no-recovery", bind_flag(options.recovery, false),
             "run without ULFM, which lets Open MPI use UCX and libfabric");
  add_option("stream", bind_flag(options.stream),
             "forward standard output immediately; by default it is buffered until the job ends, so that a restart "
             "cannot print a result twice");
  add_option("state-dir", bind_path(options.state_dir, "DIR"),
             "a directory that all hosts share, for a few small files (default: the temporary directory on one host, "
             "the working directory on several)");
  add_option("mpirun", bind_path(options.mpirun, "PATH"),
             "the mpirun to use (default: that of the MPI that Rekindle was built with)");
  add_option("log-level", bind_value<LogLevelName>(options.requested_log_level, "LEVEL"),
             "minimum level of log records, for the program too: debug, info, warning or error (default: the "
             "program's --log-level, REKINDLE_LOG_LEVEL, or info)");
  add_option("dry-run", bind_flag(options.dry_run), "print the mpirun command and exit");
  add_option("help,h", bind_flag(options.help), "print this text and exit");
  add_option("version", bind_flag(options.version), "print the version and exit");
  return description;
}

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::contains(names, name);
}

/// "np" for "-np", "--np" and "--np=3"; empty if `argument` is not an option.
std::string_view get_option_name(std::string_view argument) {
  const auto start = argument.find_first_not_of('-');
  if (start == 0 || start == argument.npos) return {};
  return argument.substr(start, argument.find('=') - start);
}

/// How many of the following arguments belong to the mpirun option `argument`.
std::size_t count_mpirun_values(std::string_view argument) {
  constexpr std::string_view single_value_options =
      " n np c N H host hosts hostfile machinefile default-hostfile add-host add-hostfile f rankfile rf x wdir wd path"
      " prefix map-by rank-by bind-to mapby rankby bindto cpu-set cpu-list cpus-per-proc cpus-per-rank npernode"
      " npersocket ppr ppn with-ft output output-filename output-directory display runtime-options rtos stdin timeout"
      " tune am app tmpdir launch-agent preload-files report-pid report-uri forward-signals xterm max-vm-size"
      " personality dvm ompi-server initial-errhandler memory-alloc-kinds ";
  const auto name = get_option_name(argument);
  if (is_one_of(name, {"mca", "gmca", "omca", "gomca", "prtemca", "pmixmca", "gpmixmca"})) return 2;
  if (argument.contains('=')) return 0;
  return single_value_options.contains(" " + std::string(name) + " ") ? 1 : 0;
}

/// Validates and stores one option. Each has its own `variables_map`, so that a repeated option overrides the first.
void store_option(const po::options_description& description, const po::option& option) try {
  po::parsed_options parsed(&description, po::command_line_style::allow_long);
  parsed.options.push_back(option);
  po::variables_map values;
  po::store(parsed, values);
  po::notify(values);
} catch (const po::error& error) {
  throw UsageError(error.what());
}

/// The text of a runtime option in the program's arguments, or else in `variable`.
std::string find_runtime_option(const std::vector<std::string>& program, const std::string& option,
                                const char* variable) {
  std::string text = get_variable(variable);
  for (std::size_t index = 1; index < program.size() && program[index] != "--"; ++index) {
    if (program[index] == option && index + 1 < program.size()) text = program[index + 1];
    if (program[index].starts_with(option + "=")) text = program[index].substr(option.size() + 1);
  }
  return text;
}

/// Invalid values are ignored, because the program reports them.
void read_runtime_options(Options& options) {
  const auto timeout = option_values::Seconds<0>::parse(
      find_runtime_option(options.program, "--worker-timeout", "REKINDLE_WORKER_TIMEOUT"));
  if (timeout) options.worker_timeout_s = timeout->value > 0 ? timeout->value : std::numeric_limits<double>::infinity();
  const auto level =
      option_values::LogLevelName::parse(find_runtime_option(options.program, "--log-level", "REKINDLE_LOG_LEVEL"));
  options.log_level = options.requested_log_level.value_or(level ? level->value : LogLevel::info);
}

}  // namespace

bool Options::has_mpirun_option(std::initializer_list<std::string_view> names) const {
  return std::ranges::any_of(mpirun_arguments,
                             [&](const auto& argument) { return is_one_of(get_option_name(argument), names); });
}

bool Options::may_use_remote_hosts() const {
  for (const char* variable : {"SLURM_JOB_ID", "PBS_NODEFILE", "LSB_JOBID", "PE_HOSTFILE", "FLUX_URI",
                               "PRTE_MCA_prte_default_hostfile", "OMPI_MCA_orte_default_hostfile"}) {
    if (!get_variable(variable).empty()) return true;
  }
  return has_mpirun_option(
      {"H", "host", "hosts", "hostfile", "machinefile", "default-hostfile", "f", "rankfile", "rf", "dvm"});
}

bool Options::is_shell_program() const {
  if (program[0] != "rekindle" && !program[0].ends_with("/rekindle")) return false;
  std::size_t index = 1;
  while (index < program.size() && program[index].starts_with("--")) {
    const bool is_flag = is_one_of(program[index], {"--quiet", "--speculation", "--trust-bound-values"});
    index += is_flag || program[index].contains('=') ? 1 : 2;
  }
  return index < program.size() && program[index] == "shell";
}

// Boost's tokenizer cannot find PROGRAM, because it does not know how many values mpirun's options have.
Options parse_options(const std::vector<std::string>& arguments) {
  Options options;
  const po::options_description description = describe_options(options);
  auto next = arguments.begin();
  while (next != arguments.end() && next->starts_with('-')) {
    const std::string& argument = *next++;
    if (argument == "--") break;
    const auto read_value = [&] {
      if (next == arguments.end()) throw UsageError("missing value for " + argument);
      return *next++;
    };
    const std::string name(get_option_name(argument));
    const auto* own_option = name.empty() ? nullptr : description.find_nothrow(name == "h" ? "help" : name, false);
    if (own_option == nullptr) {
      options.mpirun_arguments.push_back(argument);
      for (auto count = count_mpirun_values(argument); count > 0; --count) {
        options.mpirun_arguments.push_back(read_value());
      }
      continue;
    }
    po::option option(own_option->long_name(), {});
    if (own_option->semantic()->max_tokens() > 0) {
      option.value = {argument.contains('=') ? argument.substr(argument.find('=') + 1) : read_value()};
    }
    store_option(description, option);
  }
  if (options.help || options.version) return options;

  options.program.assign(next, arguments.end());
  if (options.program.empty()) throw UsageError("missing PROGRAM argument");
  read_runtime_options(options);
  return options;
}

std::string get_usage_text() {
  Options unused;
  std::ostringstream text;
  text << usage_header << describe_options(unused) << usage_footer;
  return text.str();
}

}  // namespace rekindle::launcher
