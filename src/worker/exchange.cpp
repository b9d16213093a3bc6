#include "worker/exchange.hpp"

#include <ranges>

#include "memory/memory_manager.hpp"
#include "protocol/current_failure.hpp"
#include "worker/shuffled_blocks.hpp"

namespace rekindle::detail {
namespace {

/// Describes one transferred slice. A stream is the size of a list of headers, that list, the slices' bytes, and
/// `end_marker`.
struct SliceHeader {
  std::uint64_t size_bytes;
  std::uint32_t records;
  std::uint32_t bucket;
  PartitionId map;
};

/// A sender that cannot read a slice fills the rest of its stream with zeros, so that stream lacks this last byte.
constexpr std::string_view end_marker = "\1";

class OutgoingStream {
 public:
  std::vector<ShuffleBlock> shuffle_blocks;

  std::uint64_t seal() {
    std::vector<SliceHeader> headers;
    headers.reserve(shuffle_blocks.size());
    std::uint64_t size = 0;
    for (const auto& [map, slice] : shuffle_blocks) {
      headers.push_back({slice.size_bytes, slice.records, slice.bucket, map});
      size += slice.size_bytes;
    }
    pack(header_bytes_, std::uint64_t{compute_encoded_size<decltype(headers), 1>(headers)});
    pack(header_bytes_, headers);
    unsent_ = header_bytes_;
    return header_bytes_.size() + size + end_marker.size();
  }

  /// Writes all `size` bytes, even if it throws.
  void fill(char* destination, std::size_t size) {
    try {
      while (size > 0 && !has_failed_) {
        while (unsent_.empty()) load_next();
        const std::size_t count = unsent_.copy(destination, size);
        unsent_.remove_prefix(count);
        destination += count;
        size -= count;
      }
    } catch (...) {
      has_failed_ = true;
      std::fill_n(destination, size, 0);
      throw;
    }
    std::fill_n(destination, size, 0);
  }

 private:
  void load_next() {
    if (block_index_ == shuffle_blocks.size()) {
      unsent_ = end_marker;
      return;
    }
    const Slice& slice = shuffle_blocks[block_index_++].slice;
    if (slice.size_bytes == 0) return;
    pinned_ = pin(slice);
    unsent_ = {pinned_.get(), slice.size_bytes};
  }

  bool has_failed_ = false;
  std::string header_bytes_;
  std::size_t block_index_ = 0;
  std::shared_ptr<const char> pinned_;
  std::string_view unsent_;
};

/// Writes a stream's slices directly into pages of the right size.
class IncomingStream {
 public:
  std::vector<ShuffleBlock> shuffle_blocks;
  /// Meaningful once the whole stream has been received.
  bool has_end_marker = false;

  void drain(std::string_view bytes, std::uint64_t page_bytes) {
    has_end_marker = bytes.ends_with(end_marker);
    if (shuffle_blocks.empty() && !read_header(bytes)) return;
    while (true) {
      while (block_index_ < shuffle_blocks.size() && filled_bytes_ == shuffle_blocks[block_index_].slice.size_bytes &&
             page_) {
        filled_bytes_ = 0;
        if (++block_index_ == page_end_) seal_page();
      }
      if (block_index_ == shuffle_blocks.size()) return;
      if (!page_) {
        start_page(page_bytes);
      } else if (bytes.empty()) {
        return;
      } else {
        const Slice& slice = shuffle_blocks[block_index_].slice;
        const std::size_t count =
            bytes.copy(page_.get() + slice.offset + filled_bytes_, slice.size_bytes - filled_bytes_);
        bytes.remove_prefix(count);
        filled_bytes_ += count;
      }
    }
  }

 private:
  bool read_header(std::string_view& bytes) {
    const auto read_up_to = [&](std::uint64_t size) {
      const std::string_view part = bytes.substr(0, size - std::min(size, header_bytes_.size()));
      header_bytes_ += part;
      bytes.remove_prefix(part.size());
      return header_bytes_.size() >= size;
    };
    constexpr std::size_t start = sizeof(std::uint64_t);
    if (!read_up_to(start) || !read_up_to(start + load_unaligned<std::uint64_t>(header_bytes_.data()))) return false;
    for (const SliceHeader& header :
         from_bytes<std::vector<SliceHeader>>(std::string_view(header_bytes_).substr(start))) {
      shuffle_blocks.push_back({header.map, {nullptr, 0, header.size_bytes, header.records, header.bucket}});
    }
    return true;
  }

  void start_page(std::uint64_t page_bytes) {
    page_begin_ = block_index_;
    page_size_ = 0;
    for (page_end_ = block_index_; page_end_ < shuffle_blocks.size(); ++page_end_) {
      Slice& slice = shuffle_blocks[page_end_].slice;
      slice.offset = round_up(page_size_, alignof(std::max_align_t));
      if (page_size_ > 0 && slice.offset + slice.size_bytes > page_bytes) break;
      page_size_ = slice.offset + slice.size_bytes;
    }
    page_ = allocate_buffer(page_size_);
  }

  void seal_page() {
    const auto page = Page::seal(std::exchange(page_, {}), page_size_);
    for (std::size_t i = page_begin_; i < page_end_; ++i) shuffle_blocks[i].slice.page = page;
  }

  std::string header_bytes_;
  std::size_t block_index_ = 0;
  std::uint64_t filled_bytes_ = 0;
  Buffer page_;
  std::uint64_t page_size_ = 0;
  std::size_t page_begin_ = 0;
  std::size_t page_end_ = 0;
};

std::map<int, OutgoingStream> make_outgoing_streams(const command::Exchange& exchange,
                                                    std::span<const Assignment> owners,
                                                    std::span<const Assignment> map_ranges, const Catalog& catalog) {
  std::map<int, OutgoingStream> outgoing;
  const auto add_block = [&](PartitionId map, const StoredBlock& stored) {
    PartitionRange partitions;
    OutgoingStream* stream = nullptr;
    for (const Slice& slice : stored.block.value()) {
      const PartitionRange partition = make_unit_range(slice.bucket / exchange.buckets_per_partition);
      if (!partitions.contains(partition)) {
        const std::span owner = find_overlapping(owners, partition, &Assignment::range);
        if (owner.empty()) continue;
        partitions = owner.front().range;
        stream = &outgoing[owner.front().worker];
      }
      stream->shuffle_blocks.push_back({map, slice});
    }
    return true;
  };
  for (const Assignment& maps : map_ranges) catalog.visit_blocks(exchange.source, maps.range, add_block);
  return outgoing;
}

}  // namespace

reply::Exchanged run_exchange(const command::Exchange& exchange, std::span<const Assignment> map_ranges, WorkerId self,
                              Catalog& catalog, Transport& transport) {
  const std::uint64_t spilled_before = MemoryManager::get_thread_spilled_bytes();
  const std::vector<Assignment> owners = exchange.expand_destinations();
  std::map<int, OutgoingStream> outgoing = make_outgoing_streams(exchange, owners, map_ranges, catalog);
  std::vector<ShuffleBlock> received = std::move(outgoing[self].shuffle_blocks);
  outgoing.erase(self);

  // After a local failure, such as a full disk, this worker still joins the collective, so that the others do not
  // block.
  reply::Exchanged outcome;
  const auto run_guarded = [&](const auto& work) {
    try {
      work();
    } catch (...) {
      if (!outcome.failure) outcome.failure = describe_current_exception();
    }
  };
  std::map<int, IncomingStream> incoming;
  ExchangeStreams streams;
  for (auto& [rank, stream] : outgoing) {
    streams.sizes[rank] = stream.seal();
    outcome.sent_bytes += streams.sizes[rank];
  }
  streams.fill = [&](int rank, char* bytes, std::size_t size) {
    run_guarded([&] { outgoing.at(rank).fill(bytes, size); });
  };
  streams.drain = [&](int rank, const char* bytes, std::size_t size) {
    IncomingStream& stream = incoming[rank];
    // Each sender has a page open, so pages shrink as senders grow in number.
    const std::uint64_t page_bytes = std::min(max_page_bytes, std::bit_floor((16 << 20) / incoming.size()));
    if (!outcome.failure) run_guarded([&] { stream.drain({bytes, size}, page_bytes); });
  };
  const ExchangeResult result = transport.exchange(streams);
  outcome.complete = result.complete;
  outcome.transport_error = result.error;
  outcome.spilled_bytes = MemoryManager::get_thread_spilled_bytes() - spilled_before;
  if (!outcome.complete || outcome.failure) return outcome;
  // A sender that failed reports the cause itself.
  if (!std::ranges::all_of(incoming | std::views::values, &IncomingStream::has_end_marker)) return outcome;

  for (auto& [rank, stream] : incoming) std::ranges::move(stream.shuffle_blocks, std::back_inserter(received));
  RangeSet partitions;
  for (const Assignment& owner : owners) {
    if (owner.worker == self) partitions.insert(owner.range);
  }
  store_shuffled_blocks(catalog, exchange.target, partitions, exchange.buckets_per_partition, std::move(received));
  return outcome;
}

}  // namespace rekindle::detail
