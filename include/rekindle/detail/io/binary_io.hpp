#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include <rekindle/detail/io/output.hpp>
#include <rekindle/input_file.hpp>

namespace rekindle::detail {

class FrameWriter;
class ObjectFrameSource;

/// Reads exactly `size_bytes` bytes, starting at `offset`. Throws `InputError` if the file has changed.
void read_bytes(const InputFile& file, std::uint64_t offset, char* destination, std::size_t size_bytes);

/// Writes an object file: one frame with the signature of the record type, then one frame for each block of records.
class ObjectWriter {
 public:
  ObjectWriter(FileWriter& file, std::string_view type_signature);
  ~ObjectWriter();

  /// `record_count` must be positive.
  void write_block(std::string_view bytes, std::uint64_t record_count);

  /// Writes the end marker. The caller then finishes the file.
  void finish();

 private:
  std::unique_ptr<FrameWriter> frames_;
};

/// Starts a bundle: an object file that holds several partitions. The caller then writes `partitions`, each of which is
/// the output of an `ObjectWriter`. Writes nothing for a single partition.
void write_object_bundle_header(FileWriter& file, const std::vector<std::string>& partitions);

/// The output of one `ObjectWriter`, in bytes [`begin`, `end`) of `file`.
struct ObjectPartition {
  InputFile file;
  std::uint64_t begin = 0;
  std::uint64_t end = file.size_bytes;
};

/// Throws `InputError` if one of `files` has another format or a later version, or is a bundle with a corrupt header.
std::vector<ObjectPartition> list_object_partitions(const std::vector<InputFile>& files);

/// Reads one partition of an object file. Throws `InputError` if it is corrupt, or has another format, version or
/// record type.
class ObjectReader {
 public:
  struct Block {
    std::string_view bytes;  ///< aligned as by `new`, and valid until the next call of `next`
    std::uint64_t record_count;
  };

  ObjectReader(const ObjectPartition& partition, std::string_view type_signature);
  ~ObjectReader();

  /// Returns `std::nullopt` at the end of the file.
  std::optional<Block> next();

 private:
  std::unique_ptr<ObjectFrameSource> source_;
};

}  // namespace rekindle::detail
