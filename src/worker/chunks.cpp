#include "worker/chunks.hpp"

#include "worker/shuffled_blocks.hpp"

namespace rekindle::detail {
namespace {

/// What a slice or a block adds to a chunk, beside its records.
constexpr std::uint64_t header_bytes = 32;
/// Copying a smaller slice is cheaper than sending it by itself.
constexpr std::uint64_t min_separate_bytes = 32 << 10;

}  // namespace

Block select_slices(const transfer::Request& request, const Catalog& catalog, std::uint64_t max_bytes,
                    transfer::Chunk& chunk) {
  Block slices;
  std::uint64_t size_bytes = 0;
  const auto add_block = [&](PartitionId partition, const StoredBlock& stored) {
    std::uint32_t index = partition == request.start.partition ? request.start.slice_index : 0;
    if (size_bytes < max_bytes) {
      chunk.blocks.push_back({partition, 0, stored.checksum, !stored.block});
      for (; stored.block && index < stored.block->size() && size_bytes < max_bytes; ++index) {
        const Slice& slice = (*stored.block)[index];
        if (!request.bucket_ranges.empty() &&
            find_overlapping(request.bucket_ranges, make_unit_range(slice.bucket)).empty())
          continue;
        slices.push_back(slice);
        ++chunk.blocks.back().slice_count;
        size_bytes += slice.size_bytes + header_bytes;
      }
      size_bytes += header_bytes;
      if (!stored.block || index == stored.block->size()) return true;
    }
    chunk.next = {partition, index};
    return false;
  };
  chunk.is_available = catalog.visit_blocks(request.node_id, {request.start.partition, request.end}, add_block);
  return slices;
}

void pack_slices(const Block& slices, transfer::Chunk& chunk) {
  std::uint64_t joined_bytes = 0;
  for (const Slice& slice : slices) {
    const bool is_separate = slice.size_bytes >= min_separate_bytes;
    chunk.slice_headers.push_back({is_separate ? 0 : joined_bytes, slice.size_bytes, slice.records, slice.bucket});
    if (is_separate) chunk.slices.push_back({{pin(slice), slice.size_bytes}});
    if (!is_separate) joined_bytes += round_up(slice.size_bytes, alignof(std::max_align_t));
  }
  const Buffer joined = allocate_buffer(joined_bytes);
  for (std::size_t i = 0; i < slices.size(); ++i) {
    if (slices[i].size_bytes < min_separate_bytes)
      std::memcpy(joined.get() + chunk.slice_headers[i].offset, pin(slices[i]).get(), slices[i].size_bytes);
  }
  chunk.slices.push_back({{{joined, joined.get()}, joined_bytes}});
}

Block unpack_slices(transfer::Chunk& chunk) {
  const Block pages = to_block(std::exchange(chunk.slices, {}));
  Block slices;
  slices.reserve(chunk.slice_headers.size());
  auto next_page = pages.begin();
  for (const auto& [offset, size_bytes, records, bucket] : chunk.slice_headers)
    slices.push_back(
        {(size_bytes >= min_separate_bytes ? *next_page++ : pages.back()).page, offset, size_bytes, records, bucket});
  return slices;
}

}  // namespace rekindle::detail
