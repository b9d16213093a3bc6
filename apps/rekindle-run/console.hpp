#pragma once

#include <termios.h>

#include <expected>
#include <optional>
#include <set>
#include <string>

#include "error_filter.hpp"
#include "mpirun.hpp"
#include "options.hpp"
#include "relay.hpp"

namespace rekindle::launcher {

/// Relays the supervisor's standard streams and signals to a job, across restarts.
/// Each attempt reads the input from its start, and only the last attempt's output is written.
class Console {
 public:
  explicit Console(const Options& options);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console();

  /// Adds the variables through which an interactive shell finds the supervisor's terminal.
  void add_terminal_variables(Variables& variables) const;
  /// An interactive shell on a remote host cannot open that terminal, so its lines are relayed as standard input.
  void select_shell_input(bool is_driver_local);

  /// Starts an attempt's command on new pipes, and discards the previous attempt's buffered output.
  std::expected<pid_t, std::error_code> start_command(const Command& command);
  /// Waits up to 50 ms for data or signals, and handles them. Returns whether the job's output was readable.
  bool poll_events();
  /// Reads the remaining output of an attempt whose processes have terminated.
  void drain_output();
  /// Writes all buffered output. Returns false if a new stop signal or a closed pipe interrupted that.
  bool flush_output();

  /// The signal that requested the job's termination, or 0.
  int get_stop_signal() const { return stop_signal_; }
  /// Pending signals for rank 0; the caller removes those that it delivers.
  std::set<int>& get_driver_signals() { return driver_signals_; }
  /// Whether SIGUSR1 has ever been received.
  bool is_checkpoint_requested() const { return is_checkpoint_requested_; }

 private:
  void receive_signal();
  bool can_read_input() const;
  void report_buffered_output();

  std::string terminal_path_;
  bool is_interactive_shell_;  ///< rank 0 reads the terminal itself
  std::optional<termios> terminal_modes_;
  bool is_input_deferred_ = false;  ///< until `select_shell_input`
  bool is_streaming_;
  FileDescriptor signal_descriptor_;
  FileDescriptor job_stdin_;
  FileDescriptor job_stdout_;
  Relay input_;
  Relay output_;
  ErrorFilter error_filter_;
  int stop_signal_ = 0;
  std::set<int> driver_signals_;
  bool is_checkpoint_requested_ = false;
  int idle_poll_count_ = 0;  ///< while output is buffered
};

}  // namespace rekindle::launcher
