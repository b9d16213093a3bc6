#include "job_directory.hpp"

#include <rekindle/parse_number.hpp>
#include <tuple>

#include "common/atomic_file.hpp"
#include "posix.hpp"

namespace rekindle::launcher {

namespace fs = std::filesystem;

TemporaryDirectory::TemporaryDirectory(const fs::path& parent) {
  std::string path = fs::absolute(parent) / ".rekindle-run.XXXXXX";
  check_result(::mkdtemp(path.data()) != nullptr ? 0 : -1, "create a directory in " + parent.string());
  path_ = path;
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path select_state_directory(const Options& options) {
  if (!options.state_dir.empty()) {
    if (::access(options.state_dir.c_str(), W_OK) == 0 && fs::is_directory(options.state_dir)) return options.state_dir;
    throw UsageError("--state-dir " + options.state_dir + " is not a writable directory");
  }
  if (!options.may_use_remote_hosts()) return fs::temp_directory_path();
  for (const std::string& directory : {fs::current_path().string(), get_variable("HOME")}) {
    if (::access(directory.c_str(), W_OK) == 0) return directory;
  }
  throw UsageError("the working directory is read-only: set --state-dir to a directory that all hosts share");
}

void report_wait_status(int wait_status) {
  const std::string path = get_variable("REKINDLE_STATUS_FILE") + ".wait";
  // The supervisor treats a missing file as a lost driver.
  std::ignore = detail::write_file_atomically(path, std::to_string(wait_status) + '\n');
}

void ReportDirectory::add_variables(Variables& variables) const {
  variables["REKINDLE_STATUS_FILE"] = directory_.get_path() / "status";
  variables["REKINDLE_PID_DIR"] = directory_.get_path();
}

Reports ReportDirectory::read_reports() const {
  Reports reports;
  // Listing the directory, unlike looking up a name, bypasses NFS's negative lookup cache.
  for (const auto& entry : fs::directory_iterator(directory_.get_path())) {
    const auto name = entry.path().filename();
    if (name == "status.started") reports.started = true;
    if (name == "status.stopped") reports.workers_stopped = true;
    if (name == "status.returned") reports.run_returned = true;
    if (name != "status" && name != "status.wait" && name != "rank-0") continue;
    const auto lines = read_records(entry.path());
    if (lines.empty()) continue;
    if (name == "rank-0") {
      reports.driver_pid = parse_number<pid_t>(lines[0]);
    } else if (name == "status.wait") {
      reports.wait_status = parse_number<int>(lines[0]);
    } else if (lines[0].starts_with("exit ")) {
      reports.run_completed = true;
    } else {
      reports.restart_requested = true;
    }
  }
  return reports;
}

}  // namespace rekindle::launcher
