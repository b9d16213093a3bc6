#include "io/file_system/frames.hpp"

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <rekindle/error.hpp>

#include "common/atomic_file.hpp"

namespace rekindle::detail {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr FrameFormat checkpoint_format_1{"RKCKPT\r\n", 1, FrameLayout::chained, "a checkpoint"};
constexpr FrameFormat object_format_1{"\x89RKO\r\n\x1a\n", 1, FrameLayout::indexed, "an object file"};

std::string read_whole_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string read_stored_file(const std::string& name) {
  return read_whole_file(fs::path(__FILE__).parent_path() / "../../stored" / name);
}

class StringSource final : public FrameSource {
 public:
  explicit StringSource(std::string bytes) : bytes_(std::move(bytes)) {}

  const std::string& get_path() const override { return path_; }
  std::uint64_t get_size_bytes() const override { return bytes_.size(); }
  std::size_t read(char* destination, std::size_t size_bytes) override {
    const std::size_t byte_count = bytes_.copy(destination, size_bytes, offset_);
    offset_ += byte_count;
    return byte_count;
  }
  [[noreturn]] void throw_corrupt(const std::string& cause) const override { throw Error(cause); }

 private:
  std::string path_ = "memory";
  std::string bytes_;
  std::size_t offset_ = 0;
};

/// Reads the frames of `bytes`, writes them to a new file, and returns its content.
std::string rewrite_frames(const std::string& bytes, const FrameFormat& format) {
  StringSource source(bytes);
  FrameReader reader(source, format);
  const fs::path path = fs::temp_directory_path() / make_unique_name("rekindle-test-");
  FileWriter file(path);
  FrameWriter writer(file, format);
  while (const auto frame = reader.read_frame()) writer.write_frame(frame->content, frame->record_count);
  writer.write_end_marker();
  file.finish();
  std::string rewritten = read_whole_file(path);
  fs::remove(path);
  return rewritten;
}

TEST(Frames, ChainedLayoutReproducesStoredCheckpoint) {
  const std::string bytes = read_stored_file("checkpoints-1/pagerank.1/round-0000000000000003");
  EXPECT_EQ(rewrite_frames(bytes, checkpoint_format_1), bytes);
}

TEST(Frames, IndexedLayoutReproducesStoredObjectFile) {
  const std::string bytes = read_stored_file("objects-1/part-00000");
  EXPECT_EQ(rewrite_frames(bytes, object_format_1), bytes);
}

TEST(Frames, RejectsSignatureOfAnotherFormat) {
  StringSource source(read_stored_file("objects-1/part-00000"));
  EXPECT_THAT([&] { FrameReader(source, checkpoint_format_1); },
              ThrowsMessage<Error>(HasSubstr("invalid signature, expected a checkpoint")));
}

TEST(Frames, ReportsOffsetOfUnexpectedFrame) {
  StringSource source(read_stored_file("checkpoints-1/pagerank.1/round-0000000000000003"));
  FrameReader reader(source, checkpoint_format_1);
  EXPECT_EQ(reader.read_number(), 3);
  EXPECT_THAT([&] { reader.read_end_marker(); },
              ThrowsMessage<Error>(HasSubstr("unexpected frame at offset 56, expected the end marker")));
}

}  // namespace
}  // namespace rekindle::detail
