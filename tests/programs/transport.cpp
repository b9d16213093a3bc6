// Uses the MPI transport directly, for tests/cli/test_transport.py. Usage: test-transport SCENARIO [ARG]
#include <csignal>
#include <iostream>
#include <rekindle/rekindle.hpp>
#include <thread>

#include "transport/world.hpp"

namespace rekindle::detail {
namespace {

struct Endpoint {
  Transport& transport;
  int rank;
  int size;
  std::string argument;

  TransportEvent wait_for_event() const {
    while (true) {
      if (auto event = transport.receive()) return std::move(*event);
      transport.wait_for_event(1);
    }
  }
  void send_text(int receiver, std::string text, bool is_urgent = false) const {
    transport.send(receiver, {SharedBytes::from(std::move(text))}, is_urgent);
  }
  /// Does not poll, like a worker whose threads are all busy.
  void wait_until_sent(int receiver) const {
    while (transport.get_unsent_bytes(receiver) > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
};

constexpr std::size_t large_message_bytes = 1 << 20;

void send_large_messages(const Endpoint& self, int receiver, int count) {
  const auto payload = SharedBytes::from(std::string(large_message_bytes, 'x'));
  for (int i = 0; i < count; ++i) self.transport.send(receiver, {payload, SharedBytes::from(std::to_string(i))}, false);
}

/// Two workers send each other more than the receive throttle admits, and read nothing until one has sent all.
std::string run_mutual_flood(const Endpoint& self) {
  constexpr int message_count = 100;
  send_large_messages(self, 3 - self.rank, message_count);
  self.wait_until_sent(3 - self.rank);
  int ordered_count = 0;
  for (int i = 0; i < message_count; ++i) {
    const Message message = self.wait_for_event().content;
    ordered_count += message.at(0).size == large_message_bytes && message.at(1).view() == std::to_string(i) ? 1 : 0;
  }
  return "ordered=" + std::to_string(ordered_count);
}

/// Rank 2 dies with transfers pending in both directions.
std::string run_dead_peer(const Endpoint& self) {
  send_large_messages(self, 3 - self.rank, 100);
  if (self.rank == 2) std::raise(SIGKILL);
  TransportEvent event;
  while (event.kind == TransportEvent::message) event = self.wait_for_event();
  self.send_text(2, "ignored");
  return "lost=" + std::to_string(event.rank) + " unsent=" + std::to_string(self.transport.get_unsent_bytes(2));
}

/// Rank 1 waits in an exchange that rank 2 never joins. Its urgent message follows more than the throttle admits.
std::string run_interrupted_exchange(const Endpoint& self) {
  if (self.rank == 1) return self.transport.exchange({}).complete ? "complete" : "interrupted";
  send_large_messages(self, 1, 100);
  self.send_text(1, "halt", true);
  self.wait_until_sent(1);
  return "sent";
}

/// The argument is "one-stream", "to-one" or "dense".
std::uint64_t get_stream_bytes(const Endpoint& self, int sender, int receiver) {
  if (self.argument == "one-stream") return sender == 1 && receiver == 2 ? 8 << 20 : 0;
  if (self.argument == "to-one") return receiver == 1 ? 1 << 20 : 0;
  return sender * 100'003 + receiver * 7;
}

/// Returns the number of bytes that arrived as expected, and the largest number of fragments of a stream.
std::string run_exchange(const Endpoint& self) {
  const auto get_byte = [](int sender, int receiver, std::uint64_t offset) {
    return static_cast<char>((offset + sender * 31 + receiver * 17) % 251);
  };
  std::vector<std::uint64_t> sent_bytes(self.size);
  std::vector<std::uint64_t> received_bytes(self.size);
  std::vector<int> fragment_counts(self.size);
  std::uint64_t correct_bytes = 0;
  ExchangeStreams streams;
  for (int receiver = 1; receiver < self.size; ++receiver) {
    if (receiver != self.rank) streams.sizes[receiver] = get_stream_bytes(self, self.rank, receiver);
  }
  streams.fill = [&](int receiver, char* bytes, std::size_t size) {
    for (std::size_t i = 0; i < size; ++i) bytes[i] = get_byte(self.rank, receiver, sent_bytes[receiver]++);
  };
  streams.drain = [&](int sender, const char* bytes, std::size_t size) {
    ++fragment_counts[sender];
    for (std::size_t i = 0; i < size; ++i)
      correct_bytes += bytes[i] == get_byte(sender, self.rank, received_bytes[sender]++) ? 1 : 0;
  };
  if (!self.transport.exchange(streams).complete) return "interrupted";
  return std::to_string(correct_bytes) + ' ' + std::to_string(std::ranges::max(fragment_counts));
}

}  // namespace
}  // namespace rekindle::detail

/// Each worker runs the scenario, and the driver prints their results in rank order.
int main(int argc, char** argv) {
  using namespace rekindle::detail;
  const std::map<std::string, std::string (*)(const Endpoint&)> scenarios{
      {"mutual-flood", run_mutual_flood},
      {"exchange", run_exchange},
      {"dead-peer", run_dead_peer},
      {"interrupted-exchange", run_interrupted_exchange}};
  World& world = World::load();
  const WorldInfo info = world.start();
  std::vector<RankProcesses> processes;
  for (const std::string& bytes : world.all_gather(to_bytes(ProcessId::get_current())))
    processes.push_back({from_bytes<ProcessId>(bytes), {}});
  const auto transport = world.connect(processes, 0);
  const Endpoint self{*transport, info.rank, info.size, argc > 2 ? argv[2] : ""};
  if (info.rank == 0) {
    std::map<int, std::string> results;
    while (std::ssize(results) < info.size - 1) {
      const TransportEvent event = self.wait_for_event();
      results[event.rank] = event.kind == TransportEvent::message ? event.content.at(0).view() : "lost";
    }
    for (const auto& [rank, result] : results) std::cout << result << '\n';
    for (const auto& [rank, result] : results) self.send_text(rank, "stop");
  } else {
    self.send_text(0, scenarios.at(argv[1])(self));
    while (self.wait_for_event().rank != 0) continue;
  }
  world.disconnect();
  exit_now(0);
}
