// How the simulated workers handle messages and collectives.
#include "simulation/cluster.hpp"

namespace rekindle::simulation {
namespace {

constexpr double timer_seconds = 0.005;

}  // namespace

void Cluster::reply_directly(Worker& worker, const Reply& reply) {
  worker.relay.add_reply(reply);
  worker.relay.flush_directly();
}

void Cluster::process_messages(Worker& worker) {
  if (worker.death_time) return;
  // As on a real worker, nothing is handled or relayed during a collective.
  while (!worker.shrink_epoch) {
    if (worker.active_exchange) {
      if (std::ranges::none_of(worker.inbox, [](const auto& entry) { return std::get<bool>(entry); })) return;
      abort_exchange(worker);
    }
    if (!worker.deliveries.empty()) {
      Delivery delivery = std::move(worker.deliveries.front());
      worker.deliveries.pop_front();
      handle_command(worker, std::move(delivery));
      continue;
    }
    advance_steps(worker);
    if (worker.inbox.empty()) return;
    const auto [sender, message, is_urgent] = std::move(worker.inbox.front());
    worker.inbox.pop_front();
    switch (get_message_kind(message)) {
      case MessageKind::commands: worker.deliveries.append_range(worker.relay.receive_commands(message)); break;
      case MessageKind::replies: worker.relay.receive_replies(sender, message); break;
      case MessageKind::transfer: worker.fetcher.receive(sender, message); break;
    }
  }
}

void Cluster::advance_steps(Worker& worker) {
  advance_worker_steps(worker.steps, worker.fetcher, worker.relay,
                       [&](const command::Run& run, std::span<const Assignment> assignments) {
                         for (const Assignment& assignment : assignments)
                           worker.queued_ranges.emplace_back(run, assignment.range);
                       });
  start_task(worker);
  worker.relay.update(worker.steps.is_idle(), get_time());
  if (!worker.relay.has_buffered_replies() || std::exchange(worker.has_timer, true)) return;
  network_.schedule(timer_seconds, [this, &worker] {
    worker.has_timer = false;
    process_messages(worker);
  });
}

void Cluster::handle_command(Worker& worker, Delivery delivery) {
  Command& command = delivery.command;
  if (auto* define = std::get_if<command::Define>(&command)) {
    worker.definitions[define->node_id] = std::move(define->dependencies);
  } else if (const auto* supply = std::get_if<command::Supply>(&command)) {
    for (const auto& [receiver, range, source] : delivery.assignments) {
      for (PartitionId partition = range.begin; partition < range.end; ++partition)
        worker.catalog.put(supply->node_id, partition,
                           {Block(), false, LineageModel::make_initial_content(supply->node_id, partition)});
    }
  } else if (const auto* run = std::get_if<command::Run>(&command)) {
    statistics.early_command_count += run->predecessor_id != 0 ? 1 : 0;
    worker.steps.add_run(*run, std::move(delivery.assignments));
  } else if (const auto* release = std::get_if<command::Release>(&command)) {
    advance_steps(worker);
    return_ranges(worker, release->stage_id, 1);
    worker.relay.flush();
  } else if (const auto* cancel = std::get_if<command::Cancel>(&command)) {
    for (Attempt& attempt : worker.attempts) attempt.is_cancelled |= attempt.run.stage_id == cancel->step_id;
    worker.fetcher.cancel(cancel->step_id);
    worker.steps.cancel(cancel->step_id);
    return_ranges(worker, cancel->step_id, ~std::size_t{0});
  } else if (const auto* drop = std::get_if<command::Drop>(&command)) {
    if (!drop->keep_definition) worker.definitions.erase(drop->node_id);
    worker.catalog.drop(drop->node_id, drop->keep_definition);
  } else if (const auto* fetch = std::get_if<command::Fetch>(&command)) {
    statistics.sparse_shuffle_count += fetch->target_id != 0 && fetch->predecessor_id == 0 ? 1 : 0;
    worker.fetcher.start(*fetch, delivery.assignments);
  } else if (std::holds_alternative<command::Exchange>(command)) {
    require(!worker.is_communicator_broken, "a broken communicator is repaired before it is used");
    if (!config_.faults.transport_error.empty()) {
      // Only the last worker reports the cause.
      return reply_directly(
          worker,
          reply::Exchanged{.transport_error = worker.id == communicator_.back() ? config_.faults.transport_error : ""});
    }
    worker.active_exchange = std::move(delivery);
    if (++exchanging_worker_count_ < communicator_.size()) return;
    // The sizes and then the data are exchanged, each with one message to every worker.
    const NetworkModel& model = network_.get_model();
    const double seconds =
        2 * (model.latency_seconds + static_cast<double>(communicator_.size()) * model.overhead_seconds);
    network_.schedule(seconds + network_.draw_seconds(10 * model.jitter_seconds), [this] { finish_exchange(); });
  } else if (const auto* halt = std::get_if<command::Halt>(&command)) {
    reply_directly(worker, reply::Ack{halt->epoch});
  } else if (const auto* shrink = std::get_if<command::Shrink>(&command)) {
    worker.shrink_epoch = shrink->epoch;
    network_.schedule(network_.draw_seconds(0.01), [this] { finish_shrink(); });
  }
}

void Cluster::return_ranges(Worker& worker, StepId stage_id, std::size_t max_range_count) {
  reply::Returned returned{stage_id, {}};
  for (auto queued = worker.queued_ranges.rbegin();
       queued != worker.queued_ranges.rend() && returned.ranges.size() < max_range_count; ++queued) {
    auto& [run, range] = *queued;
    if (run.stage_id != stage_id) continue;
    const PartitionRange tail = max_range_count == 1 && !run.has_fixed_ranges ? get_even_slice(range, 1, 2) : range;
    returned.ranges.push_back(tail);
    worker.steps.end_work(stage_id, tail.size(), false);
    range.end = tail.begin;
  }
  std::erase_if(worker.queued_ranges, [](const auto& queued) { return queued.second.empty(); });
  if (max_range_count == 1 || !returned.ranges.empty()) worker.relay.add_reply(returned);
}

void Cluster::abort_exchange(Worker& worker) {
  worker.active_exchange.reset();
  worker.is_communicator_broken = true;
  --exchanging_worker_count_;
  if (!worker.death_time) reply_directly(worker, reply::Exchanged{});
}

void Cluster::finish_exchange() {
  if (exchanging_worker_count_ == 0 || exchanging_worker_count_ != communicator_.size()) return;
  const auto shuffle = std::get<command::Exchange>(get_worker(communicator_[0]).active_exchange.value().command);
  const std::vector<Assignment> owners = shuffle.expand_destinations();
  std::map<WorkerId, std::pair<RangeSet, std::vector<ShuffleBlock>>> received;
  for (const Assignment& owner : owners) received[owner.worker].first.insert(owner.range);
  const auto send_block = [&](PartitionId map, const StoredBlock& stored) {
    for (const Slice& slice : stored.block.value()) {
      for (const Assignment& owner : find_overlapping(owners, make_unit_range(slice.bucket), &Assignment::range))
        received[owner.worker].second.push_back({map, slice});
    }
    return true;
  };
  for (const WorkerId id : communicator_) {
    for (const Assignment& maps : get_worker(id).active_exchange.value().assignments)
      require(get_worker(id).catalog.visit_blocks(shuffle.source, maps.range, send_block),
              "a sender has its map output");
  }
  for (auto& [id, content] : received)
    store_shuffled_blocks(get_worker(id).catalog, shuffle.target, content.first, 1, std::move(content.second));
  exchanging_worker_count_ = 0;
  for (const WorkerId id : communicator_) {
    get_worker(id).active_exchange.reset();
    get_worker(id).relay.add_reply(reply::Exchanged{true});
  }
  for (const WorkerId id : std::vector(communicator_)) process_messages(get_worker(id));
}

void Cluster::finish_shrink() {
  const auto is_missing = [&](WorkerId id) { return !get_worker(id).death_time && !get_worker(id).shrink_epoch; };
  if (std::ranges::any_of(communicator_, is_missing)) return;
  // A rank that dies inside a shrink may or may not be left in the new communicator.
  std::erase_if(communicator_, [&](WorkerId id) {
    return get_worker(id).death_time && (!std::exchange(get_worker(id).shrink_epoch, {}) || network_.draw_bool(0.5));
  });
  for (const WorkerId id : communicator_) {
    Worker& worker = get_worker(id);
    worker.is_communicator_broken = false;
    if (!worker.death_time)
      reply_directly(worker, reply::Ack{std::exchange(worker.shrink_epoch, {}).value(), communicator_.size()});
  }
  for (const WorkerId id : std::vector(communicator_)) process_messages(get_worker(id));
}

}  // namespace rekindle::simulation
