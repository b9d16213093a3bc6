// The part of `Worker` that handles messages.
#include "common/clock.hpp"
#include "common/log.hpp"
#include "common/testing.hpp"
#include "memory/memory_manager.hpp"
#include "worker/exchange.hpp"
#include "worker/worker.hpp"

namespace rekindle::detail {

bool Worker::poll_transport() {
  std::optional<TransportEvent> event = transport_->receive();
  if (!event) return false;
  if (event->kind != TransportEvent::message) {
    if (event->rank != 0) return true;
    if (id_ == 1) log::error("the driver is lost" + (event->cause.empty() ? "" : ": " + event->cause));
    command::Stop stop{1, true};
    handle_command(stop);
  } else if (get_message_kind(event->content) == MessageKind::commands) {
    testing::reach_fault_point("relay-commands");
    for (Delivery& delivery : relay_.receive_commands(std::exchange(event->content, {}))) {
      const auto dispatch = [&](auto& content) {
        if constexpr (requires { handle_command(content); }) {
          handle_command(content);
        } else {
          handle_command(content, delivery.assignments);
        }
      };
      std::visit(dispatch, delivery.command);
    }
  } else if (get_message_kind(event->content) == MessageKind::replies) {
    testing::reach_fault_point("relay-replies");
    relay_.receive_replies(event->rank, event->content);
  } else {
    fetcher_.receive(event->rank, event->content);
  }
  last_activity_ = get_steady_seconds();
  advance_steps();
  return true;
}

void Worker::handle_command(command::Define& definition) {
  testing::reach_fault_point("define");
  catalog_.define(std::move(definition));
}

void Worker::handle_command(command::Supply& supply) try {
  catalog_.put(supply.node_id, supply.partition, {to_block(std::exchange(supply.slices, {}))});
  MemoryManager::get_instance().evict_until_available(0);
} catch (const Error&) {
  return;  // the partition is stored; the task that reads it gets the same error and reports it
}

void Worker::handle_command(command::Run& run, std::vector<Assignment>& assignments) {
  steps_.add_run(run, std::move(assignments));
}

std::vector<PartitionRange> Worker::take_queued_ranges(StepId stage_id, std::size_t max_count) {
  std::vector<PartitionRange> ranges;
  for (auto queued = queued_ranges_.rbegin(); queued != queued_ranges_.rend() && max_count > 0; ++queued) {
    if (queued->run->stage_id != stage_id) continue;
    PartitionRange& range = queued->range;
    const auto count = static_cast<PartitionId>(
        queued->run->has_fixed_ranges ? range.size() : std::min<std::size_t>(max_count, range.size()));
    ranges.push_back({range.end - count, range.end});
    range.end -= count;
    max_count -= std::min<std::size_t>(max_count, count);
  }
  std::erase_if(queued_ranges_, [](const QueuedRange& queued) { return queued.range.empty(); });
  return ranges;
}

void Worker::handle_command(command::Release& release) {
  advance_steps();  // the stage's ranges may have arrived in the same message
  std::size_t queued_count = 0;
  for (const QueuedRange& queued : queued_ranges_)
    queued_count += queued.run->stage_id == release.stage_id ? queued.range.size() : 0;
  reply::Returned returned{release.stage_id, take_queued_ranges(release.stage_id, (queued_count + 1) / 2)};
  for (const RunningTask& running : running_tasks_) {
    if (queued_count > 0 || running.attempt->run->stage_id != release.stage_id) continue;
    if (const PartitionRange tail = running.attempt->steal_unstarted(); !tail.empty()) returned.ranges.push_back(tail);
  }
  for (const PartitionRange range : returned.ranges) steps_.end_work(release.stage_id, range.size(), false);
  relay_.add_reply(returned);
  relay_.flush();
}

void Worker::cancel_running_tasks(std::optional<StepId> stage_id) {
  for (RunningTask& running : running_tasks_) {
    if (stage_id.value_or(running.attempt->run->stage_id) != running.attempt->run->stage_id) continue;
    if (running.attempt->cancelled.exchange(true)) continue;
    running.state = RunningTask::State::cancelled;
    running.cancel_time = get_steady_seconds();
  }
}

void Worker::handle_command(command::Cancel& cancel) {
  cancel_running_tasks(cancel.step_id);
  fetcher_.cancel(cancel.step_id);
  steps_.cancel(cancel.step_id);
  if (auto ranges = take_queued_ranges(cancel.step_id, ~std::size_t{0}); !ranges.empty())
    relay_.add_reply(reply::Returned{cancel.step_id, std::move(ranges)});
}

void Worker::handle_command(command::Drop& drop) { catalog_.drop(drop.node_id, drop.keep_definition); }

void Worker::handle_command(command::Fetch& fetch, std::vector<Assignment>& assignments) {
  testing::reach_fault_point(fetch.target_id != 0 ? "shuffle" : "copy");
  fetcher_.start(fetch, assignments);
}

void Worker::handle_command(command::Exchange& exchange, std::vector<Assignment>& assignments) {
  testing::reach_fault_point("shuffle");
  const reply::Exchanged exchanged = run_exchange(exchange, assignments, id_, catalog_, *transport_);
  testing::reach_fault_point("exchange-end");
  // After an interruption, an ancestor may still be blocked in the collective.
  if (!exchanged.complete) return send_reply_directly(exchanged);
  relay_.add_reply(exchanged);
}

void Worker::handle_command(command::Halt& halt) {
  testing::reach_fault_point("halt");
  send_reply_directly(reply::Ack{halt.epoch});
}

void Worker::handle_command(command::Shrink& shrink) {
  testing::reach_fault_point("shrink");
  const std::size_t member_count = transport_->shrink();
  testing::reach_fault_point("shrunk");
  send_reply_directly(reply::Ack{shrink.epoch, member_count});
}

void Worker::handle_command(command::Stop& stop) {
  testing::reach_fault_point("stop");
  cancel_running_tasks(std::nullopt);
  queued_ranges_.clear();
  send_reply_directly(reply::Stopped{});
  stop_ = stop;
  has_stopped_.notify_all();
}

}  // namespace rekindle::detail
