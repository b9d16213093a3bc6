#include "io/hdf5/row_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <rekindle/error.hpp>
#include <utility>

namespace rekindle::hdf5 {
namespace {

constexpr std::uint64_t batch_bytes = 128 << 10;

}  // namespace

RowReader::RowReader(const Plan& plan, const std::vector<ChunkIndex>& chunk_indices, const Split& split,
                     BandCache& cache)
    : plan_(plan),
      chunk_indices_(chunk_indices),
      cache_(cache),
      row_bytes_(plan.row_bytes),
      row_(split.begin_row),
      end_(split.end_row) {
  if (split.axes.empty()) return;
  Part& part = narrowed_part_.emplace(plan.find_part(row_));
  part.axes = split.axes;
  part.stored_row_bytes = get_size_bytes(part.element);
  for (const Axis& axis : std::span(part.axes).subspan(1)) part.stored_row_bytes *= axis.count;
  row_bytes_ = part.stored_row_bytes / part.conversion.from_bytes * part.conversion.to_bytes;
}

std::uint64_t RowReader::get_batch_row_count() const {
  return std::max<std::uint64_t>(1, batch_bytes / std::max(row_bytes_, part_->stored_row_bytes));
}

void RowReader::read_band() {
  if (part_ != nullptr && (row_ == end_ || row_ == part_->first_row + part_->get_row_count())) {
    stored_.reset();
    std::exchange(part_, nullptr)->check_unchanged();
  }
  if (row_ == end_) return;
  if (part_ == nullptr) part_ = narrowed_part_ ? &*narrowed_part_ : &plan_.find_part(row_);
  if (!read_cached_band()) read_stored_band();
}

bool RowReader::read_cached_band() {
  const std::uint64_t first = row_ - part_->first_row;
  cached_rows_ = part_->find_band_boundary(first) == first ? nullptr : cache_.take_rows(row_, end_);
  if (!cached_rows_) return false;
  band_rows_ = std::min(cached_rows_->end_row, end_) - row_;
  band_ = cached_rows_->bytes.data() + (row_ - cached_rows_->begin_row) * part_->stored_row_bytes;
  return true;
}

void RowReader::read_stored_band() {
  if (!stored_)
    stored_ = open_stored_rows(*part_, plan_.dataset, chunk_indices_[&plan_.find_part(row_) - plan_.parts.data()]);
  const std::uint64_t first = row_ - part_->first_row;
  const std::uint64_t row_bytes = part_->stored_row_bytes;
  const std::uint64_t min_rows = std::max(get_batch_row_count(), stored_->get_preferred_read_bytes() / row_bytes);
  const std::uint64_t band_end = part_->find_band_boundary(first + std::min(min_rows, end_ - row_));
  band_rows_ = std::min(band_end - first, end_ - row_);
  std::uint64_t surplus_rows = band_end - first - band_rows_;
  if (surplus_rows * row_bytes > BandCache::capacity_bytes) surplus_rows = 0;
  band_ = stored_->read(first, band_rows_ + surplus_rows);
  if (surplus_rows == 0) return;
  const std::byte* const surplus = band_ + band_rows_ * row_bytes;
  cache_.insert({end_, end_ + surplus_rows, {surplus, surplus + surplus_rows * row_bytes}});
}

void RowReader::report_invalid_row(const std::byte* stored, std::uint64_t first_row, std::uint64_t row_count) {
  for (std::uint64_t row = 0; row < row_count; ++row) {
    try {
      part_->conversion.apply(stored + row * part_->stored_row_bytes, converted_.data(),
                              row_bytes_ / part_->conversion.to_bytes);
    } catch (const InputError& error) {
      const std::uint64_t index = part_->axes[0].get_index(first_row + row - part_->first_row);
      throw InputError(fmt::format("{}:{}[{}]: {}", part_->file.path, plan_.dataset, index, error.what()));
    }
  }
}

std::span<const std::byte> RowReader::read_batch() {
  if (band_rows_ == 0) read_band();
  if (band_rows_ == 0) return {};
  const std::uint64_t rows = std::min(band_rows_, get_batch_row_count());
  const std::size_t bytes = rows * row_bytes_;
  const std::byte* stored = std::exchange(band_, band_ + rows * part_->stored_row_bytes);
  band_rows_ -= rows;
  row_ += rows;

  const Conversion& conversion = part_->conversion;
  if (conversion.is_identity()) return {stored, bytes};
  converted_.reserve(bytes);
  if (conversion.mappings.size() > 1) std::memset(converted_.data(), 0, bytes);  // a struct's padding
  try {
    conversion.apply(stored, converted_.data(), bytes / conversion.to_bytes);
  } catch (const InputError&) {
    report_invalid_row(stored, row_ - rows, rows);
    throw;
  }
  return {converted_.data(), bytes};
}

}  // namespace rekindle::hdf5
