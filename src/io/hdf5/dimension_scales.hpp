#pragma once

#include <cstdint>
#include <vector>

#include "io/hdf5/library.hpp"
#include "io/hdf5/metadata.hpp"

namespace rekindle::hdf5 {

/// The axes of `dataset` with their labels and, if `read_scales` is set, their dimension scales. Empty if it has
/// neither. The caller holds a `LibraryLock`.
[[gnu::cold]] std::vector<Dimension> read_dataset_dimensions(hid_t dataset, const std::vector<std::uint64_t>& shape,
                                                             bool read_scales);

}  // namespace rekindle::hdf5
