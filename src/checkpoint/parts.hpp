#pragma once

#include <rekindle/detail/execution/checkpoint.hpp>

#include "checkpoint/manifest.hpp"

/// The jobs that write and check the files of a saved RDD.
namespace rekindle::checkpoint {

/// Computes the node into the dataset's directory, and makes it durable, and fills in the checksums and offsets.
void write_parts(const detail::NodePtr& node, const detail::RecordFormat& format, CallSite site, Dataset& dataset);

/// Reads and verifies every file on the workers. Throws `CorruptCheckpoint` if the driver confirms a failure, and
/// `InputError` if only a worker cannot read a file.
void verify_parts(const detail::DriverPtr& driver, const Manifest& manifest, CallSite site);

inline detail::SavedParts make_saved_parts(const Dataset& dataset) {
  return {dataset.directory, dataset.checksums, dataset.bundle_offsets};
}

}  // namespace rekindle::checkpoint
