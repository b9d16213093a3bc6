#include "runtime/options.hpp"

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/variables_map.hpp>
#include <cstdlib>
#include <rekindle/error.hpp>
#include <sstream>

#include "common/option_values.hpp"

namespace rekindle {
namespace {

namespace po = boost::program_options;

/// The result stores into `options`.
po::options_description describe_options(Options& options) {
  using namespace option_values;
  po::options_description description("Runtime options (each also as REKINDLE_<NAME>)", 110);
  auto add_option = description.add_options();
  add_option("threads", bind_value<Integer<1, 4096>>(options.threads, "N"),
             "task threads per worker (default: the host's cores, divided among its workers)");
  add_option("spares", bind_value<Integer<0, 1'000'000>>(options.spares, "N"),
             "ranks reserved to replace lost workers (default 0)");
  add_option("partitions", bind_value<Integer<1, 1 << 22>>(options.partitions, "N"),
             "partitions of each input (default: derived from its size)");
  add_option("memory", bind_value<ByteSize>(options.memory_bytes, "SIZE"),
             "budget per worker, such as 64M (default: 60% of the host's limit, divided among its workers, within "
             "ulimit)");
  add_option("driver-memory", bind_value<ByteSize>(options.driver_memory_bytes, "SIZE"),
             "maximum size of one collected result (default: 40% of the host's limit, within ulimit)");
  add_option("scratch", bind_path(options.scratch, "DIR"), "directory for spill files (default: TMPDIR, else /tmp)");
  add_option("checkpoint-dir", bind_path(options.checkpoint_dir, "DIR"),
             "directory for checkpoints, shared by all ranks");
  add_option("checkpoint-every", bind_value<Seconds<0>>(options.checkpoint_every_seconds, "SECONDS"),
             "interval between a loop's checkpoints (default 600)");
  add_option("worker-timeout", bind_value<Seconds<0>>(options.worker_timeout_seconds, "SECONDS"),
             "heartbeat timeout after which a rank is killed; 0 disables it (default 30)");
  add_option("report", bind_path(options.report, "FILE.html"), "write an HTML report of the job");
  add_option("speculation", bind_flag(options.speculation),
             "run copies of slow tasks on idle workers, even if not declared pure");
  add_option("trust-bound-values", bind_flag(options.trust_bound_values),
             "resume a loop without comparing the values that its body binds");
  add_option("log-level", bind_value<LogLevelName>(options.log_level, "LEVEL"),
             "minimum level of log records: debug, info, warning or error (default info)");
  add_option("quiet", bind_flag(options.quiet), "show no progress");
  return description;
}

/// Moves the described options out of `arguments`. Boost's parser cannot, as it would interpret the program's own
/// arguments and drop the `--`.
std::vector<std::string> extract_arguments(std::vector<std::string>& arguments,
                                           const po::options_description& description) {
  std::vector<std::string> extracted;
  auto argument = arguments.begin();
  while (argument != arguments.end() && *argument != "--") {
    const std::string name = argument->starts_with("--") ? argument->substr(2, argument->find('=') - 2) : "";
    const po::option_description* option = name.empty() ? nullptr : description.find_nothrow(name, false);
    if (option == nullptr) {
      ++argument;
      continue;
    }
    const bool has_separate_value =
        option->semantic()->max_tokens() > 0 && !argument->contains('=') && argument + 1 != arguments.end();
    const auto end = argument + (has_separate_value ? 2 : 1);
    extracted.insert(extracted.end(), argument, end);
    argument = arguments.erase(argument, end);
  }
  return extracted;
}

/// "REKINDLE_LOG_LEVEL" for "log-level".
std::string get_variable_name(std::string_view option_name) {
  std::string name = "REKINDLE_";
  for (const unsigned char character : option_name) {
    name += static_cast<char>(character == '-' ? '_' : std::toupper(character));
  }
  return name;
}

/// Empty variables, and those of options that `values` already holds, are ignored.
void store_environment(const po::options_description& description, po::variables_map& values) try {
  po::parsed_options parsed(&description);
  for (const auto& option : description.options()) {
    const char* const text = std::getenv(get_variable_name(option->long_name()).c_str());
    if (text != nullptr && *text != '\0')
      parsed.options.emplace_back(option->long_name(), std::vector{std::string(text)});
  }
  po::store(parsed, values);
} catch (po::error_with_option_name& error) {
  error.set_option_name(get_variable_name(error.get_option_name()));
  throw;
}

}  // namespace

std::string get_runtime_options_help() {
  Options unused;
  std::ostringstream text;
  text << describe_options(unused);
  return text.str();
}

Options detail::extract_options(std::vector<std::string>& arguments) try {
  Options options;
  const po::options_description description = describe_options(options);
  po::variables_map values;
  po::store(po::command_line_parser(extract_arguments(arguments, description)).options(description).run(), values);
  store_environment(description, values);
  po::notify(values);
  return options;
} catch (const po::error& error) {
  throw InputError(error.what());
}

}  // namespace rekindle
