#include "checkpoint/store.hpp"

#include <gmock/gmock.h>
#include <sys/resource.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <csignal>
#include <fstream>
#include <iterator>

#include "common/atomic_file.hpp"

namespace rekindle::checkpoint {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::string read_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

void write_file(const fs::path& path, const std::string& bytes) { std::ofstream(path, std::ios::binary) << bytes; }

class StoreTest : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(directory_); }

  Store open_store(const std::string& k = "3") const { return {directory_, {{"arguments", "--k " + k}}, 0}; }

  /// Saves "state N" and an RDD of one partition that holds "records N".
  static std::shared_ptr<const Dataset> save_iteration(Store& store, std::uint64_t iteration) {
    const auto dataset = store.create_dataset();
    CheckpointFileWriter part(dataset->directory);
    part.get_frames().write_frame("records " + std::to_string(iteration));
    const std::uint64_t checksum = part.get_frames().get_checksum();
    part.publish(make_part_name(0, checksum));
    dataset->checksums = {checksum};
    dataset->layout = "hashed";
    store.commit({.iteration = iteration, .values = "state " + std::to_string(iteration), .datasets = {dataset}});
    return dataset;
  }

  void save_iterations(std::initializer_list<std::uint64_t> iterations) const {
    Store store = open_store();
    for (const auto iteration : iterations) save_iteration(store, iteration);
  }

  static fs::path get_part_path(const Dataset& dataset) {
    return dataset.directory / make_part_name(0, dataset.checksums.at(0));
  }

  std::optional<Manifest> resume_store(Store& store) {
    const auto verify = [](const Manifest& manifest) {
      CheckpointFileReader part(get_part_path(*manifest.datasets.at(0)));
      EXPECT_EQ(part.get_frames().read_string(), "records " + std::to_string(manifest.iteration));
      part.get_frames().read_end_marker();
    };
    return store.resume(verify, [&](const std::string& warning) { warnings_.push_back(warning); });
  }

  std::uint64_t resume_iteration() {
    Store store = open_store();
    return resume_store(store).value_or(Manifest{}).iteration;
  }

  std::ptrdiff_t count_entries() const { return std::distance(fs::directory_iterator(directory_), {}); }

  const fs::path directory_ = fs::temp_directory_path() / detail::make_unique_name("rekindle-test-");
  const fs::path second_manifest_ = directory_ / "round-0000000000000002";
  std::vector<std::string> warnings_;
};

TEST_F(StoreTest, StartsEmpty) { EXPECT_EQ(resume_iteration(), 0); }

TEST_F(StoreTest, ResumesNewestCheckpointAndRetainsTwo) {
  save_iterations({8, 9, 10});
  Store store = open_store();
  const Manifest manifest = resume_store(store).value();
  EXPECT_EQ(manifest.iteration, 10);
  EXPECT_EQ(manifest.values, "state 10");
  EXPECT_EQ(manifest.datasets.at(0)->layout, "hashed");
  EXPECT_EQ(count_entries(), 5);  // the lock, and two manifests with a dataset each
  EXPECT_THAT(warnings_, ElementsAre());
}

TEST_F(StoreTest, DetectsEveryBitFlipAndTruncation) {
  save_iterations({2});
  const std::string original = read_file(second_manifest_);
  for (std::size_t offset = 0; offset < original.size(); ++offset) {
    std::string flipped = original;
    flipped[offset] ^= static_cast<char>(1 << offset % 8);
    write_file(second_manifest_, flipped);
    EXPECT_THROW(read_manifest(second_manifest_), CorruptCheckpoint) << "flipped byte " << offset;
    write_file(second_manifest_, original.substr(0, offset));
    EXPECT_THROW(read_manifest(second_manifest_), CorruptCheckpoint) << "truncated at " << offset;
  }
  write_file(second_manifest_, original + "x");
  EXPECT_THROW(read_manifest(second_manifest_), CorruptCheckpoint);
}

TEST_F(StoreTest, SkipsTruncatedManifest) {
  save_iterations({1, 2});
  fs::resize_file(second_manifest_, 50);
  EXPECT_EQ(resume_iteration(), 1);
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("round-0000000000000002: truncated frame at offset 32")));
  EXPECT_EQ(count_entries(), 5);  // nothing is removed before the next commit
}

TEST_F(StoreTest, SkipsCheckpointWithMissingPart) {
  save_iterations({1, 2});
  fs::remove(get_part_path(*read_manifest(second_manifest_).datasets[0]));
  EXPECT_EQ(resume_iteration(), 1);
  write_file(directory_ / "round-0000000000000001", "");
  EXPECT_EQ(resume_iteration(), 0);
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("is missing"), HasSubstr("is missing"), HasSubstr("invalid signature")));
  EXPECT_TRUE(fs::exists(second_manifest_));
}

TEST_F(StoreTest, RemovesUncommittedFilesButNoUnrelatedFile) {
  save_iterations({1});
  open_store().create_dataset();
  write_file(directory_ / detail::make_unique_name("partial-"), "incomplete");
  write_file(directory_ / "rdd-notes.txt", "unrelated");
  Store store = open_store();
  EXPECT_EQ(resume_store(store).value().iteration, 1);
  EXPECT_EQ(count_entries(), 6);
  save_iteration(store, 2);
  EXPECT_EQ(count_entries(), 6);  // the lock, the unrelated file, and two manifests with a dataset each
  EXPECT_EQ(read_file(directory_ / "rdd-notes.txt"), "unrelated");
}

TEST_F(StoreTest, RetainsOldDatasetWhileReferenced) {
  Store store = open_store();
  auto first = save_iteration(store, 1);
  const fs::path part = get_part_path(*first);
  for (const std::uint64_t iteration : {2, 3, 4}) save_iteration(store, iteration);
  EXPECT_TRUE(fs::exists(part));
  first.reset();
  save_iteration(store, 5);
  EXPECT_FALSE(fs::exists(part));
}

TEST_F(StoreTest, RejectsDifferentIdentityAndRemovesNothing) {
  save_iterations({1, 2});
  {
    Store store = open_store("4");
    EXPECT_THAT([&] { resume_store(store); },
                ThrowsMessage<InputError>(AllOf(HasSubstr("saved:   --k 3"), HasSubstr("current: --k 4"))));
  }
  EXPECT_EQ(resume_iteration(), 2);
}

TEST_F(StoreTest, RejectsLaterFormatVersion) {
  save_iterations({2});
  const std::uint64_t version = 7;
  const std::array<std::uint64_t, 3> frame{sizeof version, XXH3_64bits_withSeed(&version, sizeof version, 0), version};
  write_file(second_manifest_, "RKCKPT\r\n" + std::string(reinterpret_cast<const char*>(frame.data()), sizeof frame));
  EXPECT_THAT([&] { resume_iteration(); }, ThrowsMessage<InputError>(HasSubstr("format version 7")));
  EXPECT_TRUE(fs::exists(second_manifest_));
}

TEST_F(StoreTest, RejectsConcurrentJob) {
  const Store first = open_store();
  EXPECT_THAT([&] { open_store(); }, ThrowsMessage<InputError>(HasSubstr("another running job")));
}

TEST_F(StoreTest, FailedWritePreservesLastCheckpoint) {
  {
    Store store = open_store();
    save_iteration(store, 1);
    rlimit original_limit{};
    ::getrlimit(RLIMIT_FSIZE, &original_limit);
    const rlimit small_limit{1000, original_limit.rlim_max};
    std::signal(SIGXFSZ, SIG_IGN);
    ::setrlimit(RLIMIT_FSIZE, &small_limit);
    std::string message;
    try {
      store.commit({.iteration = 2, .values = std::string(2000, 'x')});
    } catch (const Error& error) {
      message = error.what();
    }
    ::setrlimit(RLIMIT_FSIZE, &original_limit);
    EXPECT_THAT(message, AllOf(HasSubstr("cannot write " + directory_.string()), HasSubstr("File too large")));
    EXPECT_EQ(count_entries(), 3);
  }
  EXPECT_EQ(resume_iteration(), 1);
}

}  // namespace
}  // namespace rekindle::checkpoint
