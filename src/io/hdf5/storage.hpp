#pragma once

#include <cstdint>
#include <rekindle/input_file.hpp>
#include <string>
#include <vector>

#include "io/hdf5/datatype.hpp"

// The datasets and files that hold the values of a dataset. The HDF5 library reads fill values for a virtual source
// that it cannot open and zeros beyond the end of a raw file, so the driver resolves and validates all of them.
namespace rekindle::hdf5 {

/// Maps elements of a virtual dataset to those of one source. Both selections are finite.
struct VirtualMapping {
  std::size_t source_index = 0;  ///< in `Storage`
  std::string virtual_space;     ///< see `decode_space`
  std::string source_space;
  std::uint64_t begin_row = 0;  ///< the bounds of `virtual_space` on the first axis
  std::uint64_t end_row = 1;
};

struct StoredDataset {
  std::string path;
  std::string name;
  /// The file at `path`, then those behind external links and those of external raw storage.
  std::vector<InputFile> files;
  std::vector<std::uint64_t> shape;
  std::uint64_t chunk_height = 0;  ///< along the first axis; 0 unless chunked
  std::string missing_filter;      ///< see `prepare_filters`
  bool is_virtual = false;
  /// Of a virtual dataset's unmapped elements, in the element type of the root; empty for zeros.
  std::string fill_value;
  std::vector<VirtualMapping> mappings;

  /// Throws `InputError` if one of `files` is missing or has changed.
  void check_unchanged() const;
};

/// The root dataset, then each direct or indirect virtual source once.
using Storage = std::vector<StoredDataset>;

/// Throws `InputError` if any values of the dataset `name` cannot be read. The caller holds a `LibraryLock`.
[[gnu::cold]] Storage resolve_storage(const InputFile& file, const std::string& name, const ElementType& element);

}  // namespace rekindle::hdf5
