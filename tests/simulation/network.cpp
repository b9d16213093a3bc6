#include "simulation/network.hpp"

#include <stdexcept>

namespace rekindle::simulation {

void require(bool condition, const char* invariant) {
  if (!condition) throw std::logic_error(invariant);
}

void Network::transmit(int sender, int receiver, std::size_t size_bytes, std::function<void()> deliver) {
  occupy(sender, model_.overhead_seconds + static_cast<double>(size_bytes) / model_.bytes_per_second);
  double& arrival_time =
      arrival_times_[static_cast<std::uint64_t>(sender) << 32 | static_cast<std::uint32_t>(receiver)];
  arrival_time =
      std::max(arrival_time, send_times_[sender] + model_.latency_seconds + draw_seconds(model_.jitter_seconds));
  actions_.emplace(arrival_time, std::move(deliver));
}

bool Network::run_next_action(double end_time) {
  if (actions_.empty() || actions_.begin()->first >= end_time) {
    now_ = std::max(now_, end_time);
    return false;
  }
  const auto next = actions_.extract(actions_.begin());
  now_ = std::max(now_, next.key());
  next.mapped()();
  return true;
}

}  // namespace rekindle::simulation
