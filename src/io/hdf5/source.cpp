#include "io/hdf5/source.hpp"

#include <algorithm>
#include <cctype>
#include <rekindle/detail/io/value_layout.hpp>

#include "io/hdf5/row_reader.hpp"

namespace rekindle::detail {

Hdf5Input::Hdf5Input(State state)
    : state_(std::make_shared<const State>(std::move(state))), band_cache_(std::make_shared<hdf5::BandCache>()) {}

Hdf5Input::Hdf5Input(const Context& ctx, const std::string& spec, const ValueLayout& target, bool has_row_records,
                     const Hdf5Options& options) {
  hdf5::Plan plan = hdf5::plan_read(spec, {target}, options);
  const std::size_t record_bytes = has_row_records || !target.shape.empty() ? 0 : target.item_bytes;
  auto splits = hdf5::plan_splits(plan, get_requested_partitions(ctx, options.partitions), record_bytes);
  *this = Hdf5Input(State::create(std::move(plan), std::move(splits)));
}

Hdf5Input::State Hdf5Input::State::create(hdf5::Plan plan, std::vector<hdf5::Split> splits) {
  std::vector<hdf5::ChunkIndex> chunk_indices = hdf5::read_chunk_indices(plan, splits);
  return {std::move(plan), std::move(splits), std::move(chunk_indices)};
}

std::size_t Hdf5Input::get_partition_count() const { return state_->splits.size(); }

std::size_t Hdf5Input::get_row_bytes() const { return state_->plan.row_bytes; }

DenseReader Hdf5Input::open_partition(std::size_t partition) const {
  const auto& [plan, splits, chunk_indices] = *state_;
  return [reader = std::make_shared<hdf5::RowReader>(plan, chunk_indices, splits[partition], *band_cache_)] {
    return reader->read_batch();
  };
}

void Hdf5Input::save(OutputArchive& archive) const { archive(to_bytes(*state_)); }

void Hdf5Input::load(InputArchive& archive) {
  std::string bytes;
  archive(bytes);
  *this = Hdf5Input(from_bytes<State>(bytes));
}

std::string get_last_identifier(std::string_view signature) {
  const auto is_identifier_character = [](unsigned char character) {
    return std::isalnum(character) != 0 || character == '_' || character >= 0x80;
  };
  const auto end = std::find_if(signature.rbegin(), signature.rend(), is_identifier_character);
  return {std::find_if_not(end, signature.rend(), is_identifier_character).base(), end.base()};
}

}  // namespace rekindle::detail
