#pragma once

// The HDF5 file that a numerical command writes.

#include "algorithms/convergence.hpp"
#include "algorithms/datasets.hpp"
#include "cli/command.hpp"

namespace apps {

/// `--output` and `--overwrite`.
class OutputFileOptions {
 public:
  void declare_options(po::options_description& description, const char* output_help);

  /// Opens the output file, if one is requested, and stores the version, the command and its options as attributes.
  /// Call it before the computation, so that an invalid path is rejected immediately.
  std::optional<rk::Hdf5Output> open_file(const Invocation& invocation) const;

 private:
  std::string path_;
  bool overwrite_ = false;
};

/// Stores `iteration_count` and, if there is a tolerance, its value and whether `last_measure` meets it.
void write_convergence(rk::Hdf5Output& output, const Convergence& convergence, std::int64_t iteration_count,
                       double last_measure);

}  // namespace apps
