#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include <rekindle/environment.hpp>
#include <rekindle/views.hpp>

namespace rekindle::detail {

/// A `/bin/sh` command whose input is written and whose output is read on the calling thread, without deadlock and in
/// bounded memory. The destructor kills the process group of a command that has not exited.
class PipeProcess {
 public:
  /// Appends more of the command's input, or returns false at the end of the input.
  using InputSource = std::function<bool(std::string&)>;

  /// `added_variables` override this process's environment. `check_cancelled` is called several times a second while
  /// the command writes nothing, and may throw.
  PipeProcess(std::string command, const Environment& added_variables, InputSource append_input,
              std::function<void()> check_cancelled);
  ~PipeProcess();

  /// The next lines of output, valid until the next call; empty at the end. Throws `Error` if the command failed.
  std::span<const Text> next();

 private:
  class Stream;
  std::unique_ptr<Stream> stream_;
};

}  // namespace rekindle::detail
