#include "scheduler/exchange_coordinator.hpp"

#include <cassert>

namespace rekindle::detail {
namespace {

/// A shuffle is sparse if the average worker has at most this many sources, and at most a quarter of all workers.
constexpr std::size_t max_sparse_source_count = 8;
/// The number of workers that fetch one range from one source.
constexpr std::ptrdiff_t copy_fan_out = 4;

/// Which map output each of `owners` must fetch, or nothing if the shuffle is dense. `owners` is sorted by range.
std::optional<std::vector<Assignment>> find_sparse_sources(const RddNode& map_output,
                                                           std::uint32_t buckets_per_partition,
                                                           std::span<const Assignment> owners,
                                                           std::size_t worker_count) {
  if (!map_output.block_locations || !map_output.block_locations->sparse_parts) return std::nullopt;
  const std::size_t max_source_count = worker_count * std::min(max_sparse_source_count, worker_count / 4);
  std::vector<Assignment> sources;
  for (const auto& [worker, map_partitions, buckets] : *map_output.block_locations->sparse_parts) {
    const PartitionRange partitions{buckets.begin / buckets_per_partition,
                                    (buckets.end - 1) / buckets_per_partition + 1};
    for (const Assignment& owner : find_overlapping(owners, partitions, &Assignment::range))
      sources.push_back({owner.worker, map_partitions, worker});
    if (sources.size() > 2 * max_source_count) return std::nullopt;
  }
  std::ranges::sort(sources, {}, [](const Assignment& source) { return std::pair(source.worker, source.range.begin); });
  sources.erase(std::ranges::unique(sources).begin(), sources.end());
  const auto is_remote = [](const Assignment& source) { return source.source != source.worker; };
  if (max_source_count == 0 || std::cmp_greater(std::ranges::count_if(sources, is_remote), max_source_count))
    return std::nullopt;
  return sources;
}

/// Selects a source for each of `destinations`. Partitions that many workers need spread along a tree, so each level of
/// the result fetches from the one before it, and the first from the workers that store them.
std::vector<std::vector<Assignment>> plan_copy_levels(const LocationMap& locations,
                                                      std::span<const Assignment> destinations) {
  std::vector<Assignment> copies;
  copies.reserve(destinations.size());
  for (const auto& [worker, range, source] : destinations) {
    assert(locations.contains(range));
    // Replicas have the ranges of the segments, in order, so they need no search.
    const std::span next =
        locations.get_segments().subspan(std::min(copies.size(), locations.get_segments().size() - 1), 1);
    for (const LocationMap::Segment& segment : next[0].range == range ? next : locations.find_segments(range))
      copies.push_back({worker, intersect(segment.range, range), segment.primary});
  }
  const auto get_bounds = [](const Assignment& copy) { return std::pair(copy.range.begin, copy.range.end); };
  if (!std::ranges::is_sorted(copies, {}, get_bounds)) std::ranges::stable_sort(copies, {}, get_bounds);

  std::vector<std::vector<Assignment>> levels;
  for (auto first = copies.begin(), copy = first; copy != copies.end(); ++copy) {
    if (copy->range != first->range) first = copy;
    // The copies of one range form a heap, whose root is the primary at index -1.
    const auto get_parent = [](std::ptrdiff_t index) { return index / copy_fan_out - 1; };
    const std::ptrdiff_t parent = get_parent(copy - first);
    std::size_t level = 0;
    for (std::ptrdiff_t ancestor = parent; ancestor >= 0; ancestor = get_parent(ancestor)) ++level;
    if (level == levels.size()) levels.emplace_back();
    levels[level].push_back({copy->worker, copy->range, parent < 0 ? copy->source : first[parent].worker});
  }
  return levels;
}

/// Describes `owners`, with one element if they are an even division among consecutive workers.
std::vector<command::Destinations> compress_destinations(std::span<const Assignment> owners) {
  const command::Exchange even{.destinations = {{{owners.front().range.begin, owners.back().range.end},
                                                 owners.front().worker,
                                                 static_cast<std::uint32_t>(owners.size())}}};
  if (std::ranges::equal(even.expand_destinations(), owners)) return even.destinations;
  std::vector<command::Destinations> destinations;
  for (const Assignment& owner : owners) destinations.push_back({owner.range, owner.worker});
  return destinations;
}

}  // namespace

void ExchangeCoordinator::start_shuffle(RddNode& shuffled) {
  assert(shuffled.kind == NodeKind::shuffled && !is_busy());
  std::vector<Assignment> owners = workers_.get_default_assignments(
      shuffled.get_locations().find_missing({0, shuffled.partition_count}), shuffled.partition_count);
  if (auto sources = find_sparse_sources(graph_.at(shuffled.dependencies[0].parent), shuffled.buckets_per_partition,
                                         owners, workers_.get_active_workers().size()))
    return await(send_shuffle_fetch(shuffled, std::move(owners), std::move(*sources), 0));
  plan_ = {.shuffled_id = shuffled.id};
  plan_.copies[shuffled.id] = std::move(owners);
  if (repair_.is_intact()) return send_collective();
  state_ = State::awaiting_repair;
  repair_.halt_workers();
}

void ExchangeCoordinator::send_fetch(Plan& plan, const command::Fetch& fetch, std::vector<Assignment> assignments) {
  Multicast multicast = make_multicast(fetch, std::move(assignments));
  RddNode& node = graph_.at(fetch.target_id != 0 ? fetch.target_id : fetch.node_id);
  graph_.register_workers(node, multicast.workers);
  for (const NodeId dependency_id : node.block_locations->recompute_dependencies) {
    if (RddNode* dependency = graph_.find_live(dependency_id)) graph_.define_on_workers(*dependency, multicast.workers);
  }
  plan.workers.insert(multicast.workers);
  plan.missing_reply_count += multicast.workers.count_elements();
  commands_.push_back(std::move(multicast));
}

void ExchangeCoordinator::start_copies(const Copies& copies) {
  Plan plan{.first_step_id = last_step_id_ + 1, .copies = copies};
  for (const auto& [node_id, destinations] : copies) {
    StepId step_id = plan.first_step_id;
    for (std::vector<Assignment>& level : plan_copy_levels(graph_.at(node_id).get_locations(), destinations)) {
      send_fetch(plan, {step_id, step_id == plan.first_step_id ? 0 : step_id - 1, node_id}, std::move(level));
      last_step_id_ = std::max(last_step_id_, step_id++);
    }
  }
  plan.last_step_id = last_step_id_;
  await(std::move(plan));
}

ExchangeCoordinator::Plan ExchangeCoordinator::send_shuffle_fetch(RddNode& shuffled, std::vector<Assignment> owners,
                                                                  std::vector<Assignment> sources,
                                                                  StepId predecessor_id) {
  const StepId step_id = ++last_step_id_;
  Plan plan{step_id, step_id, shuffled.id};
  sources.append_range(owners);
  plan.copies[shuffled.id] = std::move(owners);
  send_fetch(plan,
             {step_id, predecessor_id, shuffled.dependencies[0].parent, shuffled.id, shuffled.buckets_per_partition},
             std::move(sources));
  return plan;
}

ExchangeCoordinator::Plan ExchangeCoordinator::send_shuffle_ahead(RddNode& shuffled, StepId map_stage_id) {
  std::vector<Assignment> owners = workers_.get_default_assignments(shuffled.partition_count);
  const std::vector<Assignment>& maps =
      workers_.get_default_assignments(graph_.at(shuffled.dependencies[0].parent).partition_count);
  std::vector<Assignment> sources;
  make_multicast({}, owners).workers.for_each_element([&](PartitionId owner) {
    for (const Assignment& map : maps) sources.push_back({static_cast<WorkerId>(owner), map.range, map.worker});
  });
  return send_shuffle_fetch(shuffled, std::move(owners), std::move(sources), map_stage_id);
}

void ExchangeCoordinator::await(Plan plan) {
  plan_ = std::move(plan);
  state_ = plan_.first_step_id != 0 ? State::fetching : State::exchanging;
  totals_ = {};
  events_.emplace_back(event::ExchangeStarted{plan_.shuffled_id});
}

void ExchangeCoordinator::send_collective() {
  assert(repair_.is_intact() && state_ != State::exchanging);
  RddNode& shuffled = graph_.at(plan_.shuffled_id);
  const std::vector<Assignment>& owners = plan_.copies.at(shuffled.id);
  graph_.register_workers(shuffled, make_multicast({}, owners).workers);
  const RddNode& map_output = graph_.at(shuffled.dependencies[0].parent);
  std::vector<Assignment> maps;
  maps.reserve(map_output.get_locations().get_segments().size());
  for (const LocationMap::Segment& segment : map_output.get_locations().get_segments())
    maps.push_back({segment.primary, segment.range});
  Multicast multicast = make_multicast(
      command::Exchange{map_output.id, shuffled.id, shuffled.buckets_per_partition, compress_destinations(owners)},
      std::move(maps));
  multicast.workers = workers_.get_member_set();
  plan_.missing_reply_count = workers_.get_members().size();
  commands_.push_back(std::move(multicast));
  await(std::exchange(plan_, {}));
}

void ExchangeCoordinator::end_exchange(bool is_complete) {
  assert(state_ == State::exchanging || state_ == State::fetching);
  for (const auto& [node_id, locations] : std::exchange(plan_.copies, {})) {
    if (RddNode* node = graph_.find_live(node_id); node != nullptr && is_complete)
      graph_.add_block_locations(*node, locations);
  }
  totals_.complete = is_complete;
  events_.emplace_back(totals_);
  state_ = State::idle;
}

void ExchangeCoordinator::cancel_fetch() {
  if (state_ != State::fetching) return;
  for (StepId step_id = plan_.first_step_id; step_id <= plan_.last_step_id; ++step_id)
    commands_.push_back({command::Cancel{step_id}, plan_.workers});
  end_exchange(false);
}

void ExchangeCoordinator::on_reply(WorkerId, const reply::Fetched& fetched, double) {
  if (state_ != State::fetching || fetched.step_id < plan_.first_step_id) return;
  if (fetched.failure) worker_failure_ = fetched.failure;
  if (!fetched.complete) return cancel_fetch();
  totals_.sent_bytes += fetched.received_bytes;
  totals_.spilled_bytes += fetched.spilled_bytes;
  if (--plan_.missing_reply_count == 0) end_exchange(true);
}

void ExchangeCoordinator::on_reply(WorkerId worker, const reply::Exchanged& exchanged, double now) {
  // The worker with the error need not be the first to report the interruption.
  if (!exchanged.transport_error.empty()) repair_.record_transport_error(worker, exchanged.transport_error);
  if (state_ != State::exchanging) return;
  if (!exchanged.complete) {
    // Most likely a rank failure that the driver has not yet detected. The others may be blocked in the collective.
    end_exchange(false);
    return repair_.on_exchange_interrupted(now);
  }
  if (exchanged.failure) worker_failure_ = exchanged.failure;
  totals_.sent_bytes += exchanged.sent_bytes;
  totals_.spilled_bytes += exchanged.spilled_bytes;
  if (--plan_.missing_reply_count > 0) return;
  repair_.on_exchange_completed();
  end_exchange(!worker_failure_);
}

void ExchangeCoordinator::on_reply(WorkerId worker, const reply::Ack& ack, double now) {
  repair_.on_ack(worker, ack, state_ == State::awaiting_repair, now);
  if (state_ != State::awaiting_repair || repair_.is_in_progress()) return;
  if (repair_.is_intact()) {
    send_collective();
  } else {
    state_ = State::idle;  // the retry limit was reached
  }
}

void ExchangeCoordinator::on_worker_lost(WorkerId worker, double now) {
  repair_.on_worker_lost(worker, now);
  cancel_fetch();
  if (state_ == State::exchanging) {
    end_exchange(false);
    repair_.halt_workers();
  }
  state_ = State::idle;
}

std::optional<Failure> ExchangeCoordinator::take_failure() {
  if (std::optional<Failure> failure = repair_.take_failure()) {
    worker_failure_.reset();
    return failure;
  }
  return std::exchange(worker_failure_, std::nullopt);
}

}  // namespace rekindle::detail
