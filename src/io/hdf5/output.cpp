#include <fmt/format.h>

#include <filesystem>
#include <rekindle/hdf5.hpp>

#include "io/file_system/open_file.hpp"
#include "io/hdf5/address.hpp"
#include "io/hdf5/buffer.hpp"
#include "io/hdf5/list_format.hpp"
#include "io/hdf5/mapping.hpp"
#include "io/hdf5/output_file.hpp"

namespace rekindle {
namespace {

constexpr std::size_t copy_buffer_bytes = 1 << 20;

/// Removes the padding of records, whose content is arbitrary.
class RecordPacker {
 public:
  explicit RecordPacker(const hdf5::Layout& item) : item_bytes_(hdf5::get_size_bytes(hdf5::remove_padding(item))) {
    if (item.kind == hdf5::Kind::record) conversion_ = hdf5::make_packing_conversion(item);
  }

  /// The result is valid until the next call.
  std::span<const std::byte> pack(const void* items, std::size_t count) {
    const auto* bytes = static_cast<const std::byte*>(items);
    if (!conversion_) return {bytes, count * item_bytes_};
    conversion_->apply(bytes, buffer_.reserve(count * item_bytes_), count);
    return {buffer_.data(), count * item_bytes_};
  }

 private:
  std::size_t item_bytes_;
  std::optional<hdf5::Conversion> conversion_;
  hdf5::Buffer buffer_;
};

[[noreturn]] void reject_ragged_rows(std::uint64_t width, std::uint64_t other_width) {
  throw InputError(fmt::format("rows of {} and of {} values cannot be saved as one dataset", width, other_width));
}

void append_and_remove_part(const std::string& path, hdf5::Buffer& buffer, const hdf5::OutputFile::Append& append) {
  if (!std::filesystem::exists(path)) {
    throw Error("the driver cannot access " + path + "; the output must be on a file system that all ranks share");
  }
  const detail::OpenFile part(list_files(path).front());
  char* target = reinterpret_cast<char*>(buffer.reserve(copy_buffer_bytes));
  for (std::uint64_t offset = 0;;) {
    const std::size_t bytes = part.read(offset, target, copy_buffer_bytes);
    if (bytes == 0) break;
    append({buffer.data(), bytes});
    offset += bytes;
  }
  std::filesystem::remove(path);
}

}  // namespace

namespace detail {

struct Hdf5PartWriter::State {
  std::uint64_t inline_limit_bytes;
  RecordPacker packer;
  FileWriter file;
  Hdf5Part part;

  void write(const void* items, std::size_t count) {
    if (count == 0) return;
    const auto bytes = packer.pack(items, count);
    file.write({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }
};

Hdf5PartWriter::Hdf5PartWriter(const PartTarget& target, const ValueLayout& item)
    : state_(new State{
          target.inline_limit_bytes, RecordPacker(item),
          FileWriter(FileWriter::PathPrefix{fmt::format("{}/part-{}-", *target.directory, this_partition())})}) {}

Hdf5PartWriter::~Hdf5PartWriter() = default;

void Hdf5PartWriter::add_records(const void* items, std::size_t count) {
  state_->write(items, count);
  state_->part.records += count;
}

void Hdf5PartWriter::add_row(const void* items, std::size_t width) {
  Hdf5Part& part = state_->part;
  if (part.records++ > 0 && width != part.width) reject_ragged_rows(part.width, width);
  part.width = width;
  state_->write(items, width);
}

Hdf5Part Hdf5PartWriter::finish() {
  Hdf5Part& part = state_->part;
  if (const auto content = state_->file.get_content_below(state_->inline_limit_bytes)) {
    part.inline_bytes = *content;
  } else {
    state_->file.finish(SyncMode::none);
    part.path = state_->file.get_path();
  }
  return std::move(part);
}

std::pair<std::string, std::string> parse_output_spec(const std::string& spec) {
  hdf5::Address address = hdf5::parse_address(spec);
  if (address.object.empty() || !address.slab.empty()) {
    throw InputError("cannot save to '" + spec + "': name a file and a whole dataset, as in result.h5:/values");
  }
  return {std::move(address.files), std::move(address.object)};
}

}  // namespace detail

Hdf5Output::Hdf5Output(const std::string& path, const Hdf5OutputOptions& options)
    : file_(std::make_unique<hdf5::OutputFile>(path, options.overwrite)) {}
Hdf5Output::Hdf5Output(Hdf5Output&&) noexcept = default;
Hdf5Output& Hdf5Output::operator=(Hdf5Output&&) noexcept = default;
Hdf5Output::~Hdf5Output() = default;

detail::PartTarget Hdf5Output::prepare_dataset(const std::string& name, std::size_t partition_count) const {
  file_->check_name(name);
  // An empty part never needs a file.
  return {file_->get_staging_directory(), std::max<std::uint64_t>(1, detail::compute_inline_limit(partition_count))};
}

void Hdf5Output::write_parts(const std::string& name, const detail::ValueLayout& item, bool has_rows,
                             const std::vector<detail::Hdf5Part>& parts) {
  std::uint64_t records = 0;
  std::uint64_t width = 0;
  for (const detail::Hdf5Part& part : parts) {
    if (part.records == 0) continue;
    if (records > 0 && part.width != width) reject_ragged_rows(width, part.width);
    records += part.records;
    width = part.width;
  }
  file_->add_dataset(name, hdf5::remove_padding(item), has_rows ? std::vector{records, width} : std::vector{records},
                     [&](const hdf5::OutputFile::Append& append) {
                       hdf5::Buffer buffer;
                       for (const detail::Hdf5Part& part : parts) {
                         append(std::as_bytes(std::span(part.inline_bytes)));
                         if (!part.path.empty()) append_and_remove_part(part.path, buffer, append);
                       }
                     });
}

void Hdf5Output::write_values(const std::string& name, const detail::ValueLayout& item, const void* values,
                              std::size_t count, std::vector<std::uint64_t> shape) {
  if (shape.empty()) shape = {count};
  if (hdf5::compute_product(shape) != count) {
    throw InputError(
        fmt::format("{} values do not fill the shape {} of the dataset {}", count, hdf5::format_shape(shape), name));
  }
  file_->add_dataset(name, hdf5::remove_padding(item), std::move(shape),
                     [&](const hdf5::OutputFile::Append& append) { append(RecordPacker(item).pack(values, count)); });
}

void Hdf5Output::write(const std::string& name, const std::vector<Row>& rows) {
  const std::size_t width = rows.empty() ? 0 : rows.front().size();
  for (const Row& row : rows) {
    if (row.size() != width) reject_ragged_rows(width, row.size());
  }
  file_->add_dataset(name, detail::make_layout<double>(), {rows.size(), width},
                     [&](const hdf5::OutputFile::Append& append) {
                       for (const Row& row : rows) append(std::as_bytes(std::span(row)));
                     });
}

void Hdf5Output::attribute(const std::string& dataset, const std::string& name, const Attribute& value) {
  file_->set_attribute(dataset, name, value);
}

void Hdf5Output::commit() { file_->commit(); }

}  // namespace rekindle
