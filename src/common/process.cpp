#include "common/process.hpp"

#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <sstream>

namespace rekindle::detail {
namespace {

std::string get_host_name() {
  utsname system_info{};
  uname(&system_info);
  return system_info.nodename;
}

constexpr int state_field = 3;
constexpr int start_time_field = 22;

/// A field of /proc/PID/stat, numbered as in proc(5); empty if there is no such process.
std::string read_stat_field(std::int64_t pid, int field_number) {
  std::string line;
  std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), line);
  std::istringstream fields_after_name(line.substr(line.rfind(')') + 1));
  std::string field;
  for (int number = state_field; number <= field_number; ++number) fields_after_name >> field;
  return field;
}

bool process_exists(const ProcessId& process) {
  return process.is_on_this_host() && !process.start_time.empty() &&
         process.start_time == read_stat_field(process.pid, start_time_field);
}

}  // namespace

ProcessId ProcessId::get_current() { return from_pid(getpid()); }

ProcessId ProcessId::from_pid(std::int64_t pid) {
  return {get_host_name(), pid, read_stat_field(pid, start_time_field)};
}

bool ProcessId::is_on_this_host() const { return host == get_host_name(); }

bool ProcessId::is_running() const { return process_exists(*this) && read_stat_field(pid, state_field) != "Z"; }

void ProcessId::kill() const {
  if (process_exists(*this)) ::kill(static_cast<pid_t>(pid), SIGKILL);
}

void exit_now(int status) {
  std::cout.flush();
  std::fflush(stdout);
  std::fflush(stderr);
  while (true) syscall(SYS_exit_group, status);  // not _exit, which the worker's crash guard replaces
}

}  // namespace rekindle::detail
