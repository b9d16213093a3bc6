#pragma once

#include <unistd.h>

#include <initializer_list>
#include <utility>
#include <vector>

namespace rekindle::hdf5 {

/// Adds default environment variables while a library that has no other means of configuration initialises.
/// Unlike `setenv`, it frees nothing that a concurrent `getenv` reads, and leaves nothing for later child processes.
class EnvironmentOverlay {
 public:
  /// `entries` are string literals of the form `NAME=VALUE`. A variable that is already set takes precedence.
  explicit EnvironmentOverlay(std::initializer_list<const char*> entries) {
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) entries_.push_back(*entry);
    for (const char* entry : entries) entries_.push_back(const_cast<char*>(entry));
    entries_.push_back(nullptr);
  }

  /// The object must have static storage duration, because other threads may still be reading its entries.
  template <class Function>
  void run_function(Function function) {
    struct Restorer {
      char** original;
      ~Restorer() { environ = original; }
    } const restorer{std::exchange(environ, entries_.data())};
    function();
  }

 private:
  std::vector<char*> entries_;
};

}  // namespace rekindle::hdf5
