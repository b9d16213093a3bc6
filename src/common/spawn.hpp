#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <expected>
#include <rekindle/environment.hpp>
#include <string>
#include <system_error>
#include <vector>

#include "common/module.hpp"

/// Starts child processes for the library and the launcher. The implementation is a module, because Boost.Process is a
/// shared library with eight dependencies, ICU among them.
namespace rekindle::detail {

struct SpawnOptions {
  enum class Isolation : std::uint8_t { new_process_group, new_session };

  /// The first is the program, which is searched for as by `execvp`.
  std::vector<std::string> arguments;
  /// These override the parent's environment.
  Environment added_variables;
  int stdin_descriptor = STDIN_FILENO;
  int stdout_descriptor = STDOUT_FILENO;
  int stderr_descriptor = STDERR_FILENO;
  /// All other descriptors above standard error are closed, as are those of these that are close-on-exec.
  std::vector<int> inherited_descriptors;
  Isolation isolation = Isolation::new_process_group;
  /// These get their default action even if the parent ignores them. The child's signal mask is always empty.
  sigset_t default_signals{};
  /// Sent to the child when the calling thread ends; 0 for none.
  int parent_death_signal = 0;
};

/// The module's entry point. Call `spawn_process` instead.
extern "C" pid_t rekindle_spawn_process(const SpawnOptions& options, std::error_code& error);

/// Starts a child, without copying this process's page tables, and returns its pid once it has executed the program.
/// The caller must reap it. Thread-safe. Throws `InputError` if the module cannot be loaded.
inline std::expected<pid_t, std::error_code> spawn_process(const SpawnOptions& options) {
  static auto* const spawn = load_module_function<decltype(rekindle_spawn_process)>("spawn", "rekindle_spawn_process");
  std::error_code error;
  const pid_t pid = spawn(options, error);
  if (error) return std::unexpected(error);
  return pid;
}

}  // namespace rekindle::detail
