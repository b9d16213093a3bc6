#pragma once

// A workload of `rekindle-bench` is one function, registered by a file in bench/workloads. It does the same work as
// the function of the same name in spark/Peer.scala.

#include <map>
#include <string>

#include "timing.hpp"

namespace rekindle {
class Context;
}

namespace bench {

struct Run {
  rekindle::Context& ctx;
  Stopwatch& watch;
  std::string data_directory;
  std::string output_directory;  ///< does not exist yet

  std::string get_input_path(const std::string& name) const { return data_directory + "/" + name; }
  /// The size and CRC-32 of the part files in `output_directory`.
  Digest make_output_digest() const;
};

Digest make_count_digest(std::uint64_t count);

using Workload = Digest (*)(Run&);

/// Adds a workload to the program when defined at namespace scope.
struct Registration {
  Registration(const char* name, Workload workload);
};

const std::map<std::string, Workload>& get_workloads();

}  // namespace bench
