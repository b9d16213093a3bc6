#include <fmt/format.h>

#include <rekindle/rdd.hpp>

#include "io/file_system/file_split.hpp"
#include "io/file_system/open_file.hpp"

namespace rekindle {
namespace {

using detail::FilePartition;
using detail::FileSplit;

class FixedRecordCursor final : public Cursor<std::string> {
 public:
  FixedRecordCursor(const FilePartition& partition, std::size_t record_bytes)
      : splits_(partition.splits), record_bytes_(record_bytes) {}

 private:
  static constexpr std::size_t min_read_bytes = 128 << 10;

  std::span<const Text> fetch() override {
    if (unread_.empty() && !refill_buffer()) return {};
    records_.resize(std::min(unread_.size() / record_bytes_, detail::Task::current()->batch_records));
    for (std::size_t i = 0; i < records_.size(); ++i) {
      records_[i] = Text(unread_.data() + i * record_bytes_, record_bytes_);
    }
    unread_.remove_prefix(records_.size() * record_bytes_);
    return records_.span();
  }

  bool refill_buffer() {
    if (splits_.empty()) return false;
    const FileSplit& split = splits_.front();
    if (!file_) {
      file_.emplace(split.file);
      offset_ = split.begin;
    }
    buffer_.resize(std::min(split.end - offset_, detail::round_up(min_read_bytes, record_bytes_)));
    offset_ += file_->read(offset_, buffer_.data(), buffer_.size());
    unread_ = {buffer_.data(), buffer_.size()};
    if (offset_ == split.end) {
      file_->check_unchanged();
      file_.reset();
      splits_ = splits_.subspan(1);
    }
    return true;
  }

  std::span<const FileSplit> splits_;
  std::size_t record_bytes_;
  std::optional<detail::OpenFile> file_;
  std::uint64_t offset_ = 0;
  detail::Array<char> buffer_;
  std::string_view unread_;
  detail::Array<Text> records_;
};

struct FixedRecordSource {
  using Record = std::string;
  static constexpr bool checks_input = true;
  std::vector<FilePartition> file_partitions;
  std::uint64_t record_bytes;

  std::size_t partitions() const { return file_partitions.size(); }
  CursorPtr<Record> open(std::size_t partition) const {
    return std::make_unique<FixedRecordCursor>(file_partitions[partition], record_bytes);
  }
};

/// Partitions the records of all `files` as `parallelize` would. A `partition_count` of 0 selects the default.
FixedRecordSource plan_fixed_records(const std::vector<InputFile>& files, std::uint64_t record_bytes,
                                     std::size_t partition_count) {
  const std::uint64_t total_bytes = detail::compute_total_bytes(files);
  if (partition_count == 0 && total_bytes > 0 && !detail::uses_legacy_partition_counts())
    return {detail::plan_default_partitions(files, [&](const InputFile&) { return record_bytes; }), record_bytes};
  if (partition_count == 0) partition_count = default_partitions(total_bytes);
  const std::uint64_t record_count = total_bytes / record_bytes;
  FixedRecordSource source{std::vector<FilePartition>(partition_count), record_bytes};
  std::uint64_t planned_bytes = 0;
  std::size_t partition = 0;
  const auto get_partition_end = [&] {
    return slice_start(record_count, partition + 1, partition_count) * record_bytes;
  };
  for (const InputFile& file : files) {
    for (std::uint64_t begin = 0; begin < file.size_bytes;) {
      while (get_partition_end() <= planned_bytes) ++partition;
      const std::uint64_t end = std::min(file.size_bytes, begin + get_partition_end() - planned_bytes);
      source.file_partitions[partition].splits.push_back({file, begin, end});
      planned_bytes += end - begin;
      begin = end;
    }
  }
  return source;
}

}  // namespace

Rdd<std::string> Context::binary_records(const std::string& path, std::int64_t record_bytes,
                                         std::optional<std::int64_t> partitions, CallSite site) const {
  if (record_bytes < 1) {
    throw InputError(fmt::format("binary_records: record_bytes must be at least 1, not {}", record_bytes));
  }
  const auto files = list_files(path);
  for (const InputFile& file : files) {
    if (file.size_bytes % record_bytes == 0) continue;
    throw InputError(fmt::format("{} has {} bytes, which is not a multiple of record_bytes ({})", file.path,
                                 file.size_bytes, record_bytes));
  }
  return source(plan_fixed_records(files, record_bytes, choose_partitions(partitions, 0)), "binary_records", site);
}

}  // namespace rekindle
