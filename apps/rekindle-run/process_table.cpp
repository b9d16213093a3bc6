#include "process_table.hpp"

#include <filesystem>
#include <rekindle/parse_number.hpp>
#include <sstream>

#include "posix.hpp"

namespace rekindle::launcher {
namespace {

std::string get_proc_path(pid_t pid, const char* name) { return "/proc/" + std::to_string(pid) + "/" + name; }

}  // namespace

std::optional<Process> find_process(pid_t pid) {
  const auto stat = read_records(get_proc_path(pid, "stat"), '\0');
  if (stat.empty()) return {};
  // "PID (NAME) STATE PARENT GROUP ...", where the name may contain any character. Field 22 is the start time.
  const auto name_end = stat[0].rfind(") ");
  if (name_end == std::string::npos) return {};
  std::istringstream fields(stat[0].substr(name_end + 2));
  Process process{pid};
  char state = 0;
  fields >> state >> process.parent >> process.group;
  if (state == 'Z' || state == 'X') return {};
  std::string skipped;
  for (int number = 6; number < 22; ++number) fields >> skipped;
  fields >> process.start_ticks;
  process.is_stopped = state == 'T';
  return process;
}

std::vector<Process> list_processes() {
  std::vector<Process> processes;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const auto pid = parse_number<pid_t>(entry.path().filename().native());
    if (const auto process = pid ? find_process(*pid) : std::nullopt) processes.push_back(*process);
  }
  return processes;
}

std::string read_process_variable(pid_t pid, const std::string& name) {
  for (const auto& assignment : read_records(get_proc_path(pid, "environ"), '\0')) {
    if (assignment.starts_with(name + "=")) return assignment.substr(name.size() + 1);
  }
  return {};
}

std::vector<std::string> list_shared_segments(pid_t pid) {
  std::vector<std::string> paths;
  for (const auto& mapping : read_records(get_proc_path(pid, "maps"))) {
    for (const char* prefix : {" /dev/shm/sm_segment.", " /dev/shm/vader_segment."}) {
      if (const auto offset = mapping.find(prefix); offset != std::string::npos)
        paths.push_back(mapping.substr(offset + 1));
    }
  }
  return paths;
}

std::vector<int> list_open_descriptors() {
  std::vector<int> descriptors;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    if (const auto descriptor = parse_number<int>(entry.path().filename().native())) descriptors.push_back(*descriptor);
  }
  return descriptors;
}

}  // namespace rekindle::launcher
