#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "io/hdf5/chunk_index.hpp"

namespace rekindle::hdf5 {

/// The rows of one file, dense and not yet converted. Holds a `LibraryLock` only during library calls.
class StoredRows {
 public:
  virtual ~StoredRows() = default;

  /// The result is valid until the next call.
  virtual const std::byte* read(std::uint64_t first_row, std::uint64_t rows) = 0;

  /// The size of a `read` below which its fixed cost dominates, if that is more than a batch.
  virtual std::uint64_t get_preferred_read_bytes() const { return 0; }
};

/// `part`, and `index` unless it is empty, must outlive the result.
std::unique_ptr<StoredRows> open_stored_rows(const Part& part, const std::string& dataset,
                                             const ChunkIndex& index = {});

// The implementations that `open_stored_rows` chooses from, besides the chunk reader.

/// For `part.array`. Calls no library.
std::unique_ptr<StoredRows> open_strided_rows(const Part& part);
/// For `part.padding`.
std::unique_ptr<StoredRows> open_padded_rows(const Part& part, const std::string& dataset);

struct OpenDataset {
  OwnedId dataset;
  ElementType element;
  std::string subject;
};

/// Reads with `H5Dread` under a `LibraryLock`. Supports every layout, filter and type.
std::unique_ptr<StoredRows> open_library_rows(const Part& part, OpenDataset root);

}  // namespace rekindle::hdf5
