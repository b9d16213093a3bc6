#include "io/hdf5/chunk_index.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "io/hdf5/datatype.hpp"
#include "io/hdf5/input.hpp"

namespace rekindle::hdf5 {
namespace {

/// Otherwise opening the dataset in each task costs less than building and sending the index.
constexpr std::size_t min_indexed_split_count = 8;
constexpr std::size_t max_indexed_chunks_per_split = 64;

std::uint64_t count_chunks_on_axis(const Part& part, std::size_t axis) {
  return (part.storage.front().shape[axis] + part.chunk_shape[axis] - 1) / part.chunk_shape[axis];
}

#if H5_VERSION_GE(1, 14, 3)  // `H5Dchunk_iter` is absent or unreliable in earlier versions

struct IndexBuilder {
  const Part& part;
  std::vector<ChunkLocation> locations;
};

/// An implausible entry ends the iteration with an error, which leaves the diagnosis to the library.
int add_chunk_location(const hsize_t* origin, unsigned skipped_filters, haddr_t offset, hsize_t size_bytes,
                       void* data) {
  auto& [part, locations] = *static_cast<IndexBuilder*>(data);
  const std::span coordinates(origin, part.chunk_shape.size());
  if (!std::ranges::equal(coordinates, part.storage.front().shape, std::less<>()) ||
      size_bytes > std::min<std::uint64_t>(part.file.size_bytes, std::numeric_limits<std::uint32_t>::max())) {
    return H5_ITER_ERROR;
  }
  locations[get_chunk_number(part, coordinates)] = {offset, static_cast<std::uint32_t>(size_bytes), skipped_filters};
  return H5_ITER_CONT;
}

/// Library versions differ in what `H5Dchunk_iter` reports for a file with a user block, and for a dataset that can
/// grow along a later axis.
bool has_unambiguous_chunk_locations(hid_t dataset, const std::vector<std::uint64_t>& shape) {
  hsize_t user_block_bytes = 0;
  check_status(H5Pget_userblock(OwnedId(H5Fget_create_plist(OwnedId(H5Iget_file_id(dataset)))), &user_block_bytes));
  std::array<hsize_t, H5S_MAX_RANK> max_shape{};
  check_status(H5Sget_simple_extent_dims(OwnedId(H5Dget_space(dataset)), nullptr, max_shape.data()));
  return user_block_bytes == 0 && std::equal(shape.begin() + 1, shape.end(), max_shape.begin() + 1);
}

ChunkIndex read_chunk_index(const Part& part, std::size_t chunk_count) {
  const StoredDataset& root = part.storage.front();
  const LibraryLock lock;
  const OwnedId dataset = open_dataset(root.path, root.name);
  auto filter_stages = ChunkFilters::read_stages(dataset);
  if (!filter_stages || !make_element_type(OwnedId(H5Dget_type(dataset))).as_stored ||
      !has_unambiguous_chunk_locations(dataset, root.shape)) {
    return {};
  }
  IndexBuilder builder{part, std::vector<ChunkLocation>(chunk_count)};
  if (H5Dchunk_iter(dataset, H5P_DEFAULT, add_chunk_location, &builder) < 0) return {};
  return {std::move(*filter_stages), std::move(builder.locations)};
}

#else

ChunkIndex read_chunk_index(const Part& /*part*/, std::size_t /*chunk_count*/) { return {}; }

#endif

}  // namespace

std::size_t get_chunk_number(const Part& part, std::span<const hsize_t> origin) {
  std::size_t number = 0;
  for (std::size_t axis = 0; axis < origin.size(); ++axis)
    number = number * count_chunks_on_axis(part, axis) + origin[axis] / part.chunk_shape[axis];
  return number;
}

std::vector<ChunkIndex> read_chunk_indices(const Plan& plan, const std::vector<Split>& splits) {
  std::vector<std::size_t> split_counts(plan.parts.size());
  for (const Split& split : splits) {
    if (split.begin_row < split.end_row) ++split_counts[&plan.find_part(split.begin_row) - plan.parts.data()];
  }
  std::vector<ChunkIndex> indices(plan.parts.size());
  for (std::size_t index = 0; index < indices.size(); ++index) {
    const Part& part = plan.parts[index];
    if (split_counts[index] < min_indexed_split_count || part.chunk_shape.empty() || part.padding) continue;
    if (part.storage.front().is_virtual || part.storage.front().files.size() > 1) continue;
    const std::uint64_t max_chunk_count = max_indexed_chunks_per_split * split_counts[index];
    std::uint64_t chunk_count = 1;
    for (std::size_t axis = 0; axis < part.chunk_shape.size() && chunk_count <= max_chunk_count; ++axis)
      chunk_count *= std::min(count_chunks_on_axis(part, axis), max_chunk_count + 1);
    if (chunk_count <= max_chunk_count) indices[index] = read_chunk_index(part, chunk_count);
  }
  return indices;
}

}  // namespace rekindle::hdf5
