#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include <rekindle/detail/io/binary_io.hpp>
#include <rekindle/error.hpp>

#include "io/file_system/frames.hpp"
#include "io/file_system/open_file.hpp"

namespace rekindle::detail {
namespace {

/// Version 2 adds a layout for unordered containers. It is flagged in the records, so one decoder reads both versions.
constexpr FrameFormat object_file_format{.signature = "\x89RKO\r\n\x1a\n",
                                         .version = 2,
                                         .layout = FrameLayout::indexed,
                                         .description = "a file written by save_as_object_file"};
/// Version 3 is a frame with the sizes of several partitions, which follow it as files of version 2.
constexpr FrameFormat object_bundle_format{.signature = object_file_format.signature,
                                           .version = 3,
                                           .layout = object_file_format.layout,
                                           .description = object_file_format.description};

}  // namespace

class ObjectFrameSource final : public FrameSource {
 public:
  ObjectFrameSource(const ObjectPartition& partition, const FrameFormat& format)
      : open_file_(partition.file),
        begin_(partition.begin),
        end_(partition.end),
        offset_(begin_),
        frames_(*this, format) {}

  FrameReader& get_frames() { return frames_; }
  std::uint64_t get_offset() const { return offset_; }
  void check_unchanged() const { open_file_.check_unchanged(); }

  const std::string& get_path() const override { return open_file_.get_file().path; }
  std::uint64_t get_size_bytes() const override { return end_ - begin_; }

  std::size_t read(char* destination, std::size_t size_bytes) override {
    const std::size_t byte_count = open_file_.read(offset_, destination, std::min(size_bytes, end_ - offset_));
    offset_ += byte_count;
    return byte_count;
  }

  [[noreturn]] void throw_corrupt(const std::string& cause) const override {
    const std::string position = begin_ == 0 ? "" : fmt::format(", partition at offset {}", begin_);
    throw InputError(fmt::format("object file {}{}: {}", get_path(), position, cause));
  }

 private:
  OpenFile open_file_;
  std::uint64_t begin_;
  std::uint64_t end_;
  std::uint64_t offset_;
  FrameReader frames_;  ///< declared last, because its constructor calls `read`
};

void read_bytes(const InputFile& file, std::uint64_t offset, char* destination, std::size_t size_bytes) {
  const OpenFile open_file(file);
  if (open_file.read(offset, destination, size_bytes) != size_bytes) {
    throw InputError(fmt::format("cannot read {} bytes at offset {} of {}, which has {} bytes", size_bytes, offset,
                                 file.path, file.size_bytes));
  }
  open_file.check_unchanged();
}

ObjectWriter::ObjectWriter(FileWriter& file, std::string_view type_signature)
    : frames_(std::make_unique<FrameWriter>(file, object_file_format)) {
  frames_->write_frame(type_signature);
}

ObjectWriter::~ObjectWriter() = default;

void ObjectWriter::write_block(std::string_view bytes, std::uint64_t record_count) {
  frames_->write_frame(bytes, record_count);
}

void ObjectWriter::finish() { frames_->write_end_marker(); }

void write_object_bundle_header(FileWriter& file, const std::vector<std::string>& partitions) {
  if (partitions.size() == 1) return;
  std::vector<std::uint64_t> sizes(partitions.size());
  std::ranges::transform(partitions, sizes.begin(), &std::string::size);
  FrameWriter(file, object_bundle_format)
      .write_frame({reinterpret_cast<const char*>(sizes.data()), sizes.size() * sizeof(std::uint64_t)}, sizes.size());
}

std::vector<ObjectPartition> list_object_partitions(const std::vector<InputFile>& files) {
  std::vector<ObjectPartition> partitions;
  for (const InputFile& file : files) {
    ObjectFrameSource source({file}, object_bundle_format);
    if (source.get_frames().get_version() < object_bundle_format.version) {
      partitions.push_back({file});
      continue;
    }
    const std::string sizes = source.get_frames().read_string();
    std::uint64_t end = source.get_offset();
    for (std::size_t offset = 0; offset + sizeof end <= sizes.size(); offset += sizeof end) {
      std::uint64_t size_bytes = 0;
      std::memcpy(&size_bytes, sizes.data() + offset, sizeof size_bytes);
      partitions.push_back({file, end, end + size_bytes});
      end += size_bytes;
    }
    if (end != file.size_bytes)
      source.throw_corrupt(fmt::format("the file has {} bytes, but its header describes {}", file.size_bytes, end));
  }
  return partitions;
}

ObjectReader::ObjectReader(const ObjectPartition& partition, std::string_view type_signature)
    : source_(std::make_unique<ObjectFrameSource>(partition, object_file_format)) {
  const std::string stored_signature = source_->get_frames().read_string();
  if (stored_signature != type_signature) {
    throw InputError(
        fmt::format("{} holds records of type {}, not {}", partition.file.path, stored_signature, type_signature));
  }
}

ObjectReader::~ObjectReader() = default;

std::optional<ObjectReader::Block> ObjectReader::next() {
  if (const auto frame = source_->get_frames().read_frame()) return Block{frame->content, frame->record_count};
  source_->check_unchanged();
  return std::nullopt;
}

}  // namespace rekindle::detail
