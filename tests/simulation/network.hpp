#pragma once

#include <functional>
#include <map>
#include <random>
#include <unordered_map>

#include "protocol/message.hpp"

namespace rekindle::simulation {

/// Throws `std::logic_error` with the text `invariant` unless `condition` is true.
void require(bool condition, const char* invariant);

struct NetworkModel {
  double latency_seconds = 0;
  /// A uniformly random delay up to this is added to each message.
  double jitter_seconds = 0.002;
  /// Each rank sends one message at a time, at this rate and with this overhead.
  double bytes_per_second = 1e9;
  double overhead_seconds = 0;
};

/// The clock, the random numbers and the links of a discrete-event simulation. Each link keeps its messages in order.
class Network {
 public:
  Network(std::size_t rank_count, NetworkModel model, std::uint64_t seed)
      : model_(model), random_(seed), send_times_(rank_count) {}

  double get_time() const { return now_; }
  const NetworkModel& get_model() const { return model_; }
  double draw_seconds(double max_seconds) { return std::uniform_real_distribution<>(0, max_seconds)(random_); }
  bool draw_bool(double probability) { return probability > 0 && std::bernoulli_distribution(probability)(random_); }
  std::uint64_t draw_below(std::uint64_t bound) { return random_() % bound; }

  void schedule(double delay_seconds, std::function<void()> action) {
    actions_.emplace(now_ + delay_seconds, std::move(action));
  }
  /// Calls `deliver` when a message of `size_bytes` has arrived.
  void transmit(int sender, int receiver, std::size_t size_bytes, std::function<void()> deliver);
  /// Delays the next messages of `rank`.
  void occupy(int rank, double seconds) { send_times_[rank] = std::max(send_times_[rank], now_) + seconds; }
  /// Runs the next action if it is due before `end_time`. Otherwise advances the clock to that, and returns false.
  bool run_next_action(double end_time);
  bool has_actions() const { return !actions_.empty(); }

 private:
  NetworkModel model_;
  std::mt19937_64 random_;
  double now_ = 0;
  std::multimap<double, std::function<void()>> actions_;
  /// By rank, when it has sent its last message.
  std::vector<double> send_times_;
  /// By sender and receiver.
  std::unordered_map<std::uint64_t, double> arrival_times_;
};

}  // namespace rekindle::simulation
