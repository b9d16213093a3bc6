#include "transport/in_process_transport.hpp"

#include <barrier>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace rekindle::detail {
namespace {

struct EventQueue {
  std::mutex mutex;
  std::condition_variable has_events;
  std::deque<TransportEvent> events;
};

/// The state that all endpoints share.
struct InProcessNetwork {
  InProcessNetwork(int first_worker_rank, int worker_count)
      : first_worker_rank(first_worker_rank),
        worker_queues(worker_count),
        outgoing_streams(worker_count),
        exchange_barrier(worker_count) {}

  const int first_worker_rank;
  EventQueue driver_queue;
  std::vector<EventQueue> worker_queues;
  /// The bytes of the current exchange, by the sender's index and the receiver's rank.
  std::vector<std::map<int, std::string>> outgoing_streams;
  std::barrier<> exchange_barrier;
};

class InProcessTransport final : public Transport {
 public:
  InProcessTransport(std::shared_ptr<InProcessNetwork> network, int rank, EventQueue& queue)
      : network_(std::move(network)), rank_(rank), queue_(queue) {}

  void send(int rank, Message message, bool) override {
    EventQueue& destination = get_queue(rank);
    {
      const std::lock_guard lock(destination.mutex);
      destination.events.push_back({.rank = rank_, .content = std::move(message)});
    }
    destination.has_events.notify_all();
  }

  std::optional<TransportEvent> receive() override {
    const std::lock_guard lock(queue_.mutex);
    if (queue_.events.empty()) return std::nullopt;
    TransportEvent event = std::move(queue_.events.front());
    queue_.events.pop_front();
    return event;
  }

  /// A receiver's queue shares the sender's memory, so it counts as unsent.
  std::uint64_t get_unsent_bytes(int rank) override {
    EventQueue& destination = get_queue(rank);
    const std::lock_guard lock(destination.mutex);
    std::uint64_t size_bytes = 0;
    for (const TransportEvent& event : destination.events) {
      for (const SharedBytes& fragment : event.content) size_bytes += fragment.size;
    }
    return size_bytes;
  }

  void wait_for_event(double idle_seconds) override {
    if (idle_seconds < 100e-6) return std::this_thread::yield();
    std::unique_lock lock(queue_.mutex);
    queue_.has_events.wait_for(lock, std::chrono::milliseconds(10), [&] { return !queue_.events.empty(); });
  }

  ExchangeResult exchange(const ExchangeStreams& streams) override {
    auto& outgoing = network_->outgoing_streams[get_worker_index(rank_)];
    for (const auto& [receiver, size_bytes] : streams.sizes) {
      std::string& bytes = outgoing[receiver];
      bytes.resize(size_bytes);
      streams.fill(receiver, bytes.data(), bytes.size());
    }
    network_->exchange_barrier.arrive_and_wait();
    int sender = network_->first_worker_rank;
    for (const auto& by_receiver : network_->outgoing_streams) {
      if (const auto stream = by_receiver.find(rank_); stream != by_receiver.end())
        streams.drain(sender, stream->second.data(), stream->second.size());
      ++sender;
    }
    network_->exchange_barrier.arrive_and_wait();
    outgoing.clear();
    return {.complete = true};
  }

  std::size_t shrink() override { return network_->worker_queues.size(); }

 private:
  std::size_t get_worker_index(int rank) const { return static_cast<std::size_t>(rank - network_->first_worker_rank); }
  /// A worker that shares the driver's rank is the driver's receiver, but not its own.
  EventQueue& get_queue(int rank) const {
    const bool is_to_driver = rank == 0 && &queue_ != &network_->driver_queue;
    return is_to_driver ? network_->driver_queue : network_->worker_queues.at(get_worker_index(rank));
  }

  std::shared_ptr<InProcessNetwork> network_;
  int rank_;
  EventQueue& queue_;
};

}  // namespace

InProcessTransports make_in_process_transports(int first_worker_rank, int worker_count) {
  const auto network = std::make_shared<InProcessNetwork>(first_worker_rank, worker_count);
  InProcessTransports transports{std::make_shared<InProcessTransport>(network, 0, network->driver_queue), {}};
  int rank = first_worker_rank;
  for (EventQueue& queue : network->worker_queues)
    transports.workers.push_back(std::make_shared<InProcessTransport>(network, rank++, queue));
  return transports;
}

}  // namespace rekindle::detail
