#include "rank_wrapper.hpp"

#include <spdlog/spdlog.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "job_directory.hpp"
#include "posix.hpp"

namespace rekindle::launcher {
namespace {

bool is_rank_0() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"}) {
    if (const std::string rank = get_variable(name); !rank.empty()) return rank == "0";
  }
  return false;
}

/// Searches PATH and then the working directory, as mpirun does.
[[noreturn]] void exec_program(char** command) {
  ::execvp(command[0], command);
  if (errno == ENOENT) ::execv(command[0], command);
  spdlog::error("cannot run {}: {}", command[0], std::strerror(errno));
  ::_exit(2);
}

/// mpirun notifies the other ranks of a failure only if the rank is killed by a signal.
[[noreturn]] void exit_with_wait_status(int wait_status) {
  if (WIFEXITED(wait_status)) ::_exit(WEXITSTATUS(wait_status));
  const int signal = WTERMSIG(wait_status);
  const rlimit no_core_file{};
  ::setrlimit(RLIMIT_CORE, &no_core_file);
  std::signal(signal, SIG_DFL);
  sigset_t no_signals;
  ::sigemptyset(&no_signals);
  ::sigprocmask(SIG_SETMASK, &no_signals, nullptr);
  std::raise(signal);
  ::_exit(128 + signal);
}

}  // namespace

void run_rank(char** command) {
  if (!is_rank_0()) exec_program(command);
  // mpirun signals the whole process group, so there is nothing to forward.
  sigset_t all_signals;
  sigset_t previous_mask;
  ::sigfillset(&all_signals);
  ::sigprocmask(SIG_SETMASK, &all_signals, &previous_mask);
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t parent = ::getpid();
  // Not `spawn_process`: rank 0 must start exactly as the other ranks do, with the same mask, descriptors and search.
  const pid_t child = check_result(::fork(), "start rank 0");
  if (child == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != parent) ::_exit(1);
    ::sigprocmask(SIG_SETMASK, &previous_mask, nullptr);
    exec_program(command);
  }
  int wait_status = 0;
  check_result(::waitpid(child, &wait_status, 0), "wait for rank 0");
  report_wait_status(wait_status);
  exit_with_wait_status(wait_status);
}

}  // namespace rekindle::launcher
