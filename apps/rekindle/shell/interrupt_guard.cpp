#include "shell/interrupt_guard.hpp"

#include <pthread.h>
#include <sys/time.h>

#include <atomic>
#include <rekindle/context.hpp>

namespace apps::shell {
namespace {

std::atomic<bool> interrupted = false;
pthread_t driver_thread;

void set_timer_interval(suseconds_t microseconds) {
  const itimerval timer{{0, microseconds}, {0, microseconds}};
  ::setitimer(ITIMER_REAL, &timer, nullptr);
}

/// A signal between two jobs, or just before a read, would be missed, so a timer repeats it.
void handle_signal(int signal) {
  if (::pthread_equal(::pthread_self(), driver_thread) == 0) {
    ::pthread_kill(driver_thread, signal);
    return;
  }
  if (signal == SIGINT && !interrupted.exchange(true)) set_timer_interval(10'000);
  if (interrupted) rekindle::Context::cancel();
}

}  // namespace

InterruptGuard::InterruptGuard(bool interrupts_system_calls) {
  driver_thread = ::pthread_self();
  struct sigaction action{};
  action.sa_handler = handle_signal;
  action.sa_flags = interrupts_system_calls ? 0 : SA_RESTART;
  ::sigaction(SIGALRM, &action, nullptr);
  ::sigaction(SIGINT, &action, &previous_action_);
}

InterruptGuard::~InterruptGuard() {
  ::sigaction(SIGINT, &previous_action_, nullptr);
  set_timer_interval(0);
  interrupted = false;
}

bool InterruptGuard::is_interrupted() const { return interrupted; }

}  // namespace apps::shell
