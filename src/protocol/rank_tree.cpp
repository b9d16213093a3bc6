#include "protocol/rank_tree.hpp"

#include <algorithm>
#include <rekindle/partitioning.hpp>
#include <span>
#include <unordered_map>

#include "common/testing.hpp"

namespace rekindle::detail {
namespace {

constexpr std::size_t max_flat_worker_count = 16;
constexpr std::size_t default_fan_out = 8;

}  // namespace

class RankTree::Builder {
 public:
  using Host = std::vector<WorkerId>;
  Builder(std::vector<Node>& nodes, std::size_t fan_out) : nodes_(nodes), fan_out_(fan_out) {}

  /// Appends `rank` and its descendants: `local_ranks`, which are on its host, and all ranks of `other_hosts`.
  void add_subtree(WorkerId rank, Position parent, std::span<const WorkerId> local_ranks,
                   std::span<const Host> other_hosts) {
    const auto position = static_cast<Position>(nodes_.size());
    nodes_.push_back({rank, parent, 0});
    for (const auto ranks : split_evenly(local_ranks)) add_subtree(ranks[0], position, ranks.subspan(1), {});
    for (const auto hosts : split_evenly(other_hosts))
      add_subtree(hosts[0][0], position, std::span(hosts[0]).subspan(1), hosts.subspan(1));
    nodes_[position].subtree_end = static_cast<Position>(nodes_.size());
  }

 private:
  template <class T>
  std::vector<std::span<const T>> split_evenly(std::span<const T> items) const {
    std::vector<std::span<const T>> groups(std::min(fan_out_, items.size()));
    for (std::size_t i = 0; i < groups.size(); ++i) {
      groups[i] = items.first(slice_start(items.size(), i + 1, groups.size()))
                      .subspan(slice_start(items.size(), i, groups.size()));
    }
    return groups;
  }

  std::vector<Node>& nodes_;
  std::size_t fan_out_;
};

RankTree::RankTree(const std::string& driver_host, const std::vector<WorkerInfo>& workers)
    : RankTree(driver_host, workers,
               testing::get_setting("TREE_FAN_OUT", workers.size() <= max_flat_worker_count ? max_flat_worker_count
                                                                                            : default_fan_out)) {}

RankTree::RankTree(const std::string& driver_host, const std::vector<WorkerInfo>& workers, std::size_t fan_out)
    : positions_(workers.back().id + 1) {
  std::vector<Builder::Host> hosts(1);
  std::unordered_map<std::string, std::size_t> host_indices{{driver_host, 0}};
  for (const WorkerInfo& worker : workers) {
    const auto [entry, is_new] = host_indices.try_emplace(worker.host, hosts.size());
    if (is_new) hosts.emplace_back();
    hosts[entry->second].push_back(worker.id);
  }
  Builder(nodes_, fan_out).add_subtree(0, root, hosts[0], std::span(hosts).subspan(1));
  for (Position position = 1; position < size(); ++position) positions_[get_rank(position)] = position;
  is_in_rank_order_ = std::ranges::is_sorted(nodes_, {}, &Node::rank);
}

}  // namespace rekindle::detail
