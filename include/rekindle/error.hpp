#pragma once

#include <stdexcept>

namespace rekindle {

/// A job failed. Uncaught, it ends the program with status 1.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Invalid usage or input. Keeps its type when thrown in a task; uncaught, it ends the program with status 2.
class InputError : public Error {
 public:
  using Error::Error;
};

/// The job was stopped by `Context::cancel`.
class Cancelled : public Error {
 public:
  /// The message is "cancelled".
  Cancelled() : Error("cancelled") {}
};

}  // namespace rekindle
