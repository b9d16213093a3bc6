#include "checkpoint/parts.hpp"

#include <fmt/format.h>

#include <set>

#include "checkpoint/checkpoint_file.hpp"
#include "common/testing.hpp"
#include "memory/memory.hpp"

namespace rekindle {

namespace fs = std::filesystem;

namespace detail {
namespace {

/// A part's checksum, and its content if it is inline.
using WrittenPart = std::pair<std::uint64_t, std::string>;

bool is_bundled(const std::vector<std::uint64_t>& bundle_offsets, PartitionId partition) {
  return !bundle_offsets.empty() && bundle_offsets.at(partition) != bundle_offsets.at(partition + 1);
}

}  // namespace

Block write_part(const PartTarget& target, PartitionId partition, const std::function<Block()>& read_next_block) {
  checkpoint::CheckpointFileWriter file(*target.directory);
  FrameWriter& frames = file.get_frames();
  for (Block block = read_next_block(); !block.empty(); block = read_next_block()) {
    for (const Slice& slice : block) {
      frames.write_number(slice.records);
      frames.write_frame({pin(slice).get(), slice.size_bytes});
    }
  }
  testing::reach_fault_point("checkpoint-part");
  const std::uint64_t checksum = frames.get_checksum();
  const auto content = file.finish_part(checkpoint::make_part_name(partition, checksum), target.inline_limit_bytes);
  BlockWriter result;
  result.add<WrittenPart>(View<WrittenPart>(checksum, content.value_or("")));
  return result.finish();
}

std::function<Block()> SavedParts::open(PartitionId partition) const {
  const std::uint64_t checksum = checksums.at(partition);
  const bool is_in_bundle = is_bundled(bundle_offsets, partition);
  const fs::path path = fs::path(directory) /
                        (is_in_bundle ? checkpoint::bundle_file_name : checkpoint::make_part_name(partition, checksum));
  const std::uint64_t offset = is_in_bundle ? bundle_offsets[partition] : 0;
  const auto size_bytes = is_in_bundle ? std::optional(bundle_offsets[partition + 1] - offset) : std::nullopt;
  return [path, checksum,
          file = std::make_shared<checkpoint::CheckpointFileReader>(path, offset, size_bytes)]() -> Block {
    FrameReader& frames = file->get_frames();
    const auto count_frame = frames.read_frame();
    if (!count_frame) {
      if (frames.get_checksum() == checksum) return {};
      throw checkpoint::CorruptCheckpoint(
          path, fmt::format("the checksum is {:016x}, expected {:016x}", frames.get_checksum(), checksum));
    }
    const auto record_count = static_cast<std::uint32_t>(load_unaligned<std::uint64_t>(count_frame->content.data()));
    const std::string_view bytes = frames.read_frame().value_or(FrameReader::Frame{}).content;
    Buffer buffer = allocate_buffer(bytes.size() + 1);
    bytes.copy(buffer.get(), bytes.size());
    return {{Page::seal(std::move(buffer), bytes.size()), 0, bytes.size(), record_count}};
  };
}

}  // namespace detail

namespace checkpoint {
namespace {

using namespace detail;

/// Throws `CorruptCheckpoint`.
void verify_part(const SavedParts& parts, PartitionId partition) {
  for (const auto read_next_block = parts.open(partition); !read_next_block().empty();) {
    if (const Task* task = Task::current()) task->check_cancelled();
  }
}

/// Produces the index and an error message for a corrupt partition, and no record for a valid one.
struct VerifyParts {
  using Report = std::pair<PartitionId, std::string>;
  SavedParts parts;

  Block materialize(Scope& scope) const {
    BlockWriter reports;
    try {
      verify_part(parts, scope.partition);
    } catch (const CorruptCheckpoint& error) {
      reports.add<std::string>(to_bytes(Report{scope.partition, error.what()}));
    }
    return reports.finish();
  }
};

std::vector<std::string> list_part_paths(const Dataset& dataset) {
  std::vector<std::string> paths;
  if (!dataset.bundle_offsets.empty()) paths.push_back(dataset.directory / bundle_file_name);
  for (PartitionId partition = 0; partition < dataset.checksums.size(); ++partition) {
    if (!is_bundled(dataset.bundle_offsets, partition))
      paths.push_back(dataset.directory / make_part_name(partition, dataset.checksums[partition]));
  }
  return paths;
}

/// Also removes the temporary files of failed workers.
void check_all_parts_visible(const Dataset& dataset, const std::vector<std::string>& paths) {
  std::set<std::string> missing(paths.begin(), paths.end());
  for (const auto& entry : fs::directory_iterator(dataset.directory)) {
    std::error_code ignored;
    if (missing.erase(entry.path()) == 0) fs::remove(entry, ignored);
  }
  if (missing.empty()) return;
  throw Error(
      fmt::format("{} is not visible to the driver; --checkpoint-dir must be on a file system that all ranks share",
                  *missing.begin()));
}

}  // namespace

void write_parts(const NodePtr& node, const RecordFormat& format, CallSite site, Dataset& dataset) {
  const PartTarget target{dataset.directory.string(), compute_inline_limit(node->partitions)};
  const NodePtr writer = add_node({"checkpoint", site, node->partitions, {{node}}, format.make_writer_code(target)});
  std::optional<FileWriter> bundle;
  std::vector<std::uint64_t> bundle_offsets{0};
  const auto add_part = [&](const View<WrittenPart>& part) {
    const auto& [checksum, content] = part;
    dataset.checksums.push_back(checksum);
    bundle_offsets.push_back(bundle_offsets.back() + content.size());
    if (content.empty()) return;
    if (!bundle) bundle.emplace((dataset.directory / bundle_file_name).string());
    bundle->write(content);
  };
  run_node(writer, make_partition_range(0, node->partitions), [&](const Payload& result) {
    for_each_encoded<WrittenPart>(result.bytes.data.get(), result.records, add_part);
  });
  if (bundle) {
    bundle->finish(SyncMode::deferred);
    dataset.bundle_offsets = std::move(bundle_offsets);
  }
  const std::vector<std::string> paths = list_part_paths(dataset);
  check_all_parts_visible(dataset, paths);
  sync_deferred_files(paths);
  sync_directory(dataset.directory);
}

void verify_parts(const DriverPtr& driver, const Manifest& manifest, CallSite site) {
  for (const auto& dataset : manifest.datasets) {
    const std::size_t partition_count = dataset->checksums.size();
    const NodePtr verifier = add_node({.name = "verify checkpoint",
                                       .site = site,
                                       .partitions = partition_count,
                                       .code = make_code(VerifyParts{make_saved_parts(*dataset)}),
                                       .driver = driver});
    std::optional<VerifyParts::Report> failure;
    run_node(verifier, make_partition_range(0, partition_count), [&](const Payload& result) {
      failure = from_bytes<VerifyParts::Report>(from_bytes<std::string>(result.bytes.view()));
    });
    if (!failure) continue;
    verify_part(make_saved_parts(*dataset), failure->first);
    throw InputError(
        fmt::format("on a worker, {}, but the file is valid on the driver; --checkpoint-dir must be on a file "
                    "system that all ranks share",
                    failure->second));
  }
}

}  // namespace checkpoint
}  // namespace rekindle
