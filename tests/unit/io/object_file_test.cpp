#include <rekindle/detail/io/binary_io.hpp>

#include "directory_test.hpp"

namespace {

using namespace rekindle;
using namespace rekindle::detail;
using testing::ElementsAre;

class ObjectFile : public DirectoryTest {
 protected:
  std::vector<std::string> read_blocks(const std::string& bytes, std::string_view type = "i32") const {
    std::vector<std::string> blocks;
    for (const ObjectPartition& partition : list_object_partitions(list_files(write_file("copy", bytes)))) {
      ObjectReader reader(partition, type);
      while (const auto block = reader.next()) blocks.emplace_back(block->bytes);
    }
    return blocks;
  }

  void expect_every_corruption_detected(const std::string& bytes) const {
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      auto corrupted = bytes;
      corrupted[i] ^= 1;
      EXPECT_THROW(read_blocks(corrupted), InputError) << i;
      EXPECT_THROW(read_blocks(bytes.substr(0, i)), InputError) << i;
    }
  }
};

TEST_F(ObjectFile, DetectsEveryCorruptOrMissingByte) {
  FileWriter file(get_path("objects"));
  ObjectWriter writer(file, "i32");
  writer.write_block("abcd", 1);
  writer.write_block("efghijkl", 2);
  writer.finish();
  file.finish();
  const auto bytes = read_file("objects");
  EXPECT_THAT(read_blocks(bytes), ElementsAre("abcd", "efghijkl"));
  EXPECT_THAT([&] { read_blocks(bytes, "f32"); }, ThrowsWithMessage("holds records of type i32, not f32"));
  EXPECT_THAT([&] { read_blocks(bytes + bytes); }, ThrowsWithMessage("unexpected data after the end marker"));
  expect_every_corruption_detected(bytes);
}

TEST_F(ObjectFile, BundleDetectsEveryCorruptOrMissingByte) {
  std::vector<std::string> partitions;
  for (const std::string_view block : {"abcd", "", "efgh"}) {
    FileWriter part(FileWriter::PathPrefix{get_path("unused-")});
    ObjectWriter writer(part, "i32");
    if (!block.empty()) writer.write_block(block, 1);
    writer.finish();
    partitions.emplace_back(part.get_content_below(1000).value_or(""));
  }
  FileWriter file(get_path("bundle"));
  write_object_bundle_header(file, partitions);
  for (const std::string& partition : partitions) file.write(partition);
  file.finish();
  EXPECT_THAT(list_entries(), ElementsAre("bundle"));
  EXPECT_EQ(list_object_partitions(list_files(get_path("bundle"))).size(), 3);
  const auto bytes = read_file("bundle");
  EXPECT_THAT(read_blocks(bytes), ElementsAre("abcd", "efgh"));
  EXPECT_THAT([&] { read_blocks(bytes + "x"); }, ThrowsWithMessage("but its header describes"));
  expect_every_corruption_detected(bytes);
}

}  // namespace
