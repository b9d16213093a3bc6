#include "worker/exchange.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <rekindle/parse_number.hpp>

#include "memory/memory_manager.hpp"

namespace rekindle::detail {
namespace {

constexpr NodeId map_output = 6;
constexpr NodeId node = 7;
constexpr WorkerId sender = 1;
constexpr WorkerId receiver = 2;
constexpr std::size_t slice_bytes = 1000;

/// Records the stream that one worker sends, and replays it to the next worker, in rounds of `round_bytes`.
class ReplayTransport final : public Transport {
 public:
  explicit ReplayTransport(std::size_t round_bytes) : round_bytes_(round_bytes) {}

  void send(int, Message, bool) override {}
  std::optional<TransportEvent> receive() override { return std::nullopt; }
  std::uint64_t get_unsent_bytes(int) override { return 0; }
  void wait_for_event(double) override {}
  std::size_t shrink() override { return 0; }

  ExchangeResult exchange(const ExchangeStreams& streams) override {
    const bool is_sending = streams.sizes.contains(receiver);
    if (is_sending) stream_.assign(streams.sizes.at(receiver), '\1');
    for (std::size_t offset = 0; offset < stream_.size(); offset += round_bytes_) {
      const std::size_t size = std::min(round_bytes_, stream_.size() - offset);
      if (is_sending) {
        streams.fill(receiver, stream_.data() + offset, size);
      } else {
        streams.drain(sender, stream_.data() + offset, size);
      }
    }
    return {.complete = true};
  }

 private:
  std::size_t round_bytes_;
  std::string stream_;
};

Slice make_slice(char value) {
  Buffer buffer = allocate_buffer(slice_bytes);
  std::fill_n(buffer.get(), slice_bytes, value);
  return {Page::seal(std::move(buffer), slice_bytes), 0, slice_bytes, 1};
}

void truncate_spill_file() {
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    std::error_code closed;
    if (!read_symlink(entry, closed).native().contains("rekindle-spill-")) continue;
    ASSERT_EQ(::ftruncate(parse_number<int>(entry.path().filename().native()).value(), 0), 0);
  }
}

/// The parameter is the size of a round.
class SpilledExchange : public ::testing::TestWithParam<std::size_t> {
 protected:
  void SetUp() override {
    MemoryManager::get_instance().configure(~std::uint64_t{0}, ::testing::TempDir(), [] { return false; });
    const Block block{make_slice('a'), make_slice('b'), make_slice('\1')};
    block[1].page->spill();
    sender_catalog.put(map_output, 0, {block});
  }

  reply::Exchanged send_block() {
    return run_exchange(exchange, std::array{Assignment{sender, {0, 1}}}, sender, sender_catalog, transport);
  }
  reply::Exchanged receive_block() { return run_exchange(exchange, {}, receiver, receiver_catalog, transport); }

  command::Exchange exchange{map_output, node, 1, {{{0, 1}, receiver}}};
  ReplayTransport transport{GetParam()};
  Catalog sender_catalog;
  Catalog receiver_catalog;
};

TEST_P(SpilledExchange, DeliversAllSlices) {
  EXPECT_FALSE(send_block().failure);
  EXPECT_FALSE(receive_block().failure);
  const Block block = receiver_catalog.find(node, 0).value().block.value();
  ASSERT_EQ(block.size(), 3);
  EXPECT_EQ(std::string(pin(block[1]).get(), slice_bytes), std::string(slice_bytes, 'b'));
}

TEST_P(SpilledExchange, StoresNothingAfterAReadErrorOnTheSender) {
  truncate_spill_file();
  EXPECT_THAT(send_block().failure.value().message, ::testing::HasSubstr("cannot read spilled data"));
  EXPECT_FALSE(receive_block().failure);
  EXPECT_FALSE(receiver_catalog.find(node, 0));
}

INSTANTIATE_TEST_SUITE_P(RoundBytes, SpilledExchange, ::testing::Values(1, 300, 1 << 20));

}  // namespace
}  // namespace rekindle::detail
