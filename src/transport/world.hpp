#pragma once

#include <rekindle/error.hpp>
#include <vector>

#include "common/process.hpp"
#include "transport/transport.hpp"

namespace rekindle::detail {

/// A rank died before `World::connect` returned.
class RankDeathError : public Error {
 public:
  using Error::Error;
};

struct RankProcesses {
  ProcessId rank;
  ProcessId watchdog;
};

struct WorldInfo {
  int rank = 0;
  int size = 1;
  std::string version;
  /// Whether the MPI library supports ULFM and has it enabled.
  bool fault_tolerant = false;
};

/// The processes that a launcher started. Until `connect` has returned, a dead rank causes `RankDeathError` and any
/// other failure of MPI `Error`; the process must then end.
class World {
 public:
  /// Tests environment variables, because initialising MPI takes far longer than a small job.
  static bool was_launched();
  /// Loads MPI, which alone can take 0.4 s. The result is never destroyed: its thread may outlive `main`.
  static World& load();

  /// Collective. Initialises MPI.
  virtual WorldInfo start() = 0;

  /// Collective. Returns the `local_bytes` of all ranks, by rank.
  virtual std::vector<std::string> all_gather(const std::string& local_bytes) = 0;

  /// Collective. Afterwards, a rank that sends no heartbeat for `timeout_seconds` is killed; 0 disables that.
  virtual std::shared_ptr<Transport> connect(std::vector<RankProcesses> processes, double timeout_seconds) = 0;

  /// Waits up to a second for pending sends, and stops the heartbeats.
  virtual void disconnect() = 0;

  /// Collective. If it hangs, as it may when a rank dies meanwhile, it times out and acts as `skip_finalize`.
  virtual void finalize() = 0;

  /// Makes `exit` end the process after the program's own handlers and destructors, but before those of MPI, which
  /// are unsafe without `MPI_Finalize`.
  virtual void skip_finalize() = 0;

 protected:
  ~World() = default;
};

/// The entry point of the MPI module.
extern "C" World* rekindle_mpi_world();

}  // namespace rekindle::detail
