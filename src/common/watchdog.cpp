#include "common/watchdog.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <rekindle/error.hpp>
#include <rekindle/parse_number.hpp>
#include <system_error>

#include "common/watchdog_protocol.hpp"

namespace rekindle::detail::watchdog {
namespace {

/// The redirections of shell commands use the descriptors below this one.
constexpr int min_journal_descriptor = 10;
/// After this timeout the signal terminates the process, and the watchdog continues the removal.
constexpr int removal_timeout_ms = 3000;

std::atomic<int> journal = -1;
/// A forked child inherits this state, but has no watchdog.
std::atomic<pid_t> watched_pid = 0;
std::atomic<bool> is_terminating = false;

void check_success(bool succeeded, const char* message) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), message);
}

void append_record(std::string_view record) {
  const std::string bytes = std::string(record) + '\0';
  check_success(::write(journal, bytes.data(), bytes.size()) == std::ssize(bytes),
                "cannot write to the watchdog's journal");
}

/// Resolved when the library is loaded, because its path may be relative to the working directory.
const std::filesystem::path library_directory = [] {
  Dl_info library{};
  ::dladdr(&journal, &library);
  std::error_code ignored;  // `spawn_watchdog` reports a wrong path
  return std::filesystem::absolute(library.dli_fname, ignored).parent_path();
}();

void create_journal() {
  const int file = ::memfd_create("rekindle-watchdog", MFD_CLOEXEC);
  check_success(file >= 0, "cannot create the watchdog's journal");
  journal = ::fcntl(file, F_DUPFD, min_journal_descriptor);
  ::close(file);
  check_success(journal >= 0 && ::fcntl(journal, F_SETFL, O_APPEND) == 0 &&
                    set_lock(journal, F_SETLK, F_WRLCK, running_lock) &&
                    set_lock(journal, F_SETLK, F_WRLCK, alive_lock),
                "cannot lock the watchdog's journal");
}

/// The process group whose members all descend from this process, or 0. mpirun gives each rank one; the group that a
/// shell creates also contains the other commands of a pipeline.
pid_t get_own_process_group() {
  return std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr && ::getpgrp() == ::getpid() ? ::getpid() : 0;
}

/// The watchdog forks and its parent exits, so that `wait` in user code does not find it. Every job runs this, so it
/// uses `posix_spawn`: `spawn_process` would add the load time of its module to each start-up.
void spawn_watchdog(std::string marker) {
  std::string path = library_directory / "rekindle-watchdog-" REKINDLE_VERSION;
  std::string descriptor = std::to_string(journal);
  std::string group = std::to_string(get_own_process_group());
  const std::array<char*, 5> arguments{path.data(), descriptor.data(), marker.data(), group.data(), nullptr};
  const std::array<char*, 1> no_variables{};
  sigset_t all_signals;
  ::sigfillset(&all_signals);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &all_signals);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int error = ::posix_spawn(&child, path.c_str(), nullptr, &attributes, arguments.data(), no_variables.data());
  ::posix_spawnattr_destroy(&attributes);
  if (error != 0) throw InputError(fmt::format("cannot run {}: {}", path, std::generic_category().message(error)));
  while (::waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
}

pid_t read_watchdog_pid() {
  std::array<char, 16> record{};
  if (::pread(journal, record.data(), record.size() - 1, 0) > 0) {
    if (const auto pid = parse_number<pid_t>(record.data())) return *pid;
  }
  throw Error("the watchdog process did not start");
}

void handle_termination_signal(int signal) {
  if (watched_pid == ::getpid()) {
    if (is_terminating.exchange(true)) return;
    const off_t size = ::lseek(journal, 0, SEEK_END);
    set_lock(journal, F_SETLK, F_UNLCK, running_lock);
    for (int elapsed_ms = 0; elapsed_ms < removal_timeout_ms && ::lseek(journal, 0, SEEK_END) == size; ++elapsed_ms) {
      ::poll(nullptr, 0, 1);
    }
  }
  std::signal(signal, SIG_DFL);
  sigset_t signals;
  ::sigemptyset(&signals);
  ::sigaddset(&signals, signal);
  ::pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  std::raise(signal);
  // Process 1 of a container ignores a signal with the default action.
  ::syscall(SYS_exit_group, 128 + signal);
}

void install_termination_handlers() {
  struct sigaction action{};
  action.sa_handler = handle_termination_signal;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) {
    struct sigaction current{};
    ::sigaction(signal, nullptr, &current);
    if (current.sa_handler == SIG_DFL) ::sigaction(signal, &action, nullptr);
  }
}

}  // namespace

ProcessId start() {
  if (watched_pid != ::getpid()) {
    const ProcessId self = ProcessId::get_current();
    const std::string marker = fmt::format("{}-{}", self.pid, self.start_time);
    create_journal();
    spawn_watchdog(marker);
    ::setenv(marker_variable, marker.c_str(), 1);
    watched_pid = ::getpid();
  }
  const pid_t pid = read_watchdog_pid();
  append_record(kill_children_record);
  return ProcessId::from_pid(pid);
}

void keep_children() {
  if (watched_pid == ::getpid()) append_record(keep_children_record);
}

int get_marker_descriptor() { return journal; }

void remove_at_exit(const std::string& path) {
  if (watched_pid != ::getpid()) return;
  block_if_terminating();
  install_termination_handlers();
  append_record(std::string(staged_record_prefix) + path);
}

void block_if_terminating() {
  while (is_terminating) ::pause();
}

}  // namespace rekindle::detail::watchdog
