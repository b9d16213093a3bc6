#include "worker/crash_guard.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "common/log.hpp"
#include "common/process.hpp"
#include "worker/attempt.hpp"

namespace rekindle::detail::crash_guard {
namespace {

std::atomic<pid_t> guarded_pid = 0;
std::atomic<bool> is_worker_replaceable = false;
std::atomic<const Attempt*> crashed_attempt = nullptr;
std::atomic<const char*> crash_cause = nullptr;

/// Safe in a signal handler. Returns if the process is not guarded, as a forked child is not.
void terminate_detectably(const char* cause) {
  if (guarded_pid != getpid()) return;
  const auto* attempt = static_cast<const Attempt*>(Task::current());
  if (!is_worker_replaceable) {
    if (attempt == nullptr) return;
    log::error("a task ended the program: " + std::string(cause));
    exit_now(1);
  }
  if (attempt != nullptr) {
    crash_cause = cause;
    crashed_attempt = attempt;
    sleep(1);  // the main thread sends the crash report and ends the process sooner
  }
  kill_process();
}

void handle_fatal_signal(int signal) {
  terminate_detectably(signal == SIGABRT  ? "it aborted"
                       : signal == SIGFPE ? "an arithmetic fault"
                       : signal == SIGILL ? "an illegal instruction"
                                          : "a segmentation fault");
}

}  // namespace

void arm(bool is_replaceable) {
  is_worker_replaceable = is_replaceable;
  guarded_pid = getpid();
  std::atexit([] { terminate_detectably("it called exit"); });
  std::at_quick_exit([] { terminate_detectably("it called quick_exit"); });
  if (!is_replaceable) return;
  struct sigaction action{};
  action.sa_handler = handle_fatal_signal;
  action.sa_flags = SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) sigaction(signal, &action, nullptr);
}

void disarm() { guarded_pid = 0; }

void install_signal_stack() {
  if (!is_worker_replaceable) return;
  thread_local std::vector<char> stack_memory(64 << 10);
  const stack_t stack{stack_memory.data(), 0, stack_memory.size()};
  sigaltstack(&stack, nullptr);
}

std::optional<reply::CrashReport> get_crash_report() {
  const Attempt* attempt = crashed_attempt;
  if (attempt == nullptr) return std::nullopt;
  return reply::CrashReport{attempt->run->stage_id,
                            attempt->get_current_partition(),
                            {crash_cause.load(), attempt->active_node, attempt->active_partition}};
}

void kill_process() {
  while (true) kill(getpid(), SIGKILL);
}

}  // namespace rekindle::detail::crash_guard

// These run no handlers, so they can be detected only by interposing them.
extern "C" void _exit(int status) {
  rekindle::detail::crash_guard::terminate_detectably("it called _exit");
  while (true) syscall(SYS_exit_group, status);
}

extern "C" void _Exit(int status) noexcept { _exit(status); }
