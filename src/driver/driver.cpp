#include "driver/driver.hpp"

#include <fmt/format.h>

#include <cassert>

#include "common/clock.hpp"
#include "common/log.hpp"
#include "common/testing.hpp"
#include "driver/builtin_operators.hpp"
#include "protocol/current_failure.hpp"

namespace rekindle::detail {
namespace {

constexpr double tick_seconds = 0.005;

/// Process-wide, because a signal handler sets it.
std::atomic<bool> cancel_requested = false;

SchedulerSettings apply_test_settings(SchedulerSettings settings) {
  settings.max_lineage_bytes =
      static_cast<std::int64_t>(testing::get_setting("LINEAGE_BYTES", settings.max_lineage_bytes));
  settings.sends_steps_ahead = testing::get_setting("SEND_AHEAD", 1) != 0;
  return settings;
}

}  // namespace

struct Driver::Job {
  NodeId node;
  /// The first partition whose result has not been passed to `receive`.
  PartitionId next_partition;
  const std::function<void(const Payload&)>& receive;
  std::size_t kept_bytes_per_record;

  /// By first partition, the results that were received before those of preceding partitions, and their end partitions.
  std::unordered_map<PartitionId, std::pair<PartitionId, std::vector<Payload>>> buffered_results = {};
  bool has_all_results = true;
  std::uint64_t kept_bytes = 0;
  std::exception_ptr error = {};
  std::optional<event::JobEnded> ended = {};
};

Driver::Driver(std::shared_ptr<Transport> transport, std::shared_ptr<const RankTree> tree,
               const std::vector<WorkerInfo>& workers, SchedulerSettings settings, std::uint64_t result_budget_bytes)
    : transport_(std::move(transport)),
      scheduler_(workers, apply_test_settings(settings)),
      nodes_(slot_, scheduler_.get_graph()),
      result_budget_bytes_(result_budget_bytes),
      tree_root_(std::move(tree), std::bind_front(&Driver::send_message, this)) {
  slot_->driver = this;
}

Driver::~Driver() {
  const std::lock_guard lock(slot_->mutex);
  slot_->driver = nullptr;
}

void Driver::cancel() { cancel_requested = true; }

void Driver::Traffic::add(const Message& message) {
  ++message_count;
  for (const SharedBytes& fragment : message) size_bytes += fragment.size;
}

void Driver::send_message(int rank, Message message, bool is_urgent) {
  sent_.add(message);
  transport_->send(rank, std::move(message), is_urgent);
}

void Driver::queue_commands() {
  for (Multicast& multicast : scheduler_.commands) {
    if (const auto* define = std::get_if<command::Define>(&multicast.command)) {
      const Message& definition = nodes_.at(define->node_id).definition;
      tree_root_.add(std::move(multicast), definition);
    } else if (const auto* supply = std::get_if<command::Supply>(&multicast.command)) {
      const std::vector<Message>& supplies = nodes_.at(supply->node_id).supplies;
      for (const auto& [worker, range, source] : multicast.assignments) {
        for (PartitionId partition = range.begin; partition < range.end; ++partition)
          tree_root_.add({command::Supply{}, make_unit_range(worker)}, supplies[partition]);
      }
    } else {
      if (const auto* drop = std::get_if<command::Drop>(&multicast.command)) frees_data_ |= drop->frees_data;
      tree_root_.add(std::move(multicast));
    }
  }
  scheduler_.commands.clear();
}

void Driver::flush_commands() {
  tree_root_.flush();
  frees_data_ = false;
}

void Driver::send_graph_changes() {
  queue_commands();
  if (frees_data_) flush_commands();
  if (job_ == nullptr) nodes_.sweep();
}

bool Driver::receive_event() {
  std::optional<TransportEvent> event = transport_->receive();
  if (!event) return false;
  const double now = get_steady_seconds();
  if (event->kind == TransportEvent::fatal_error) fatal_error_ = event->cause;
  if (event->kind == TransportEvent::rank_lost) {
    if (!event->cause.empty()) log::warning(fmt::format("evicted rank {}: {}", event->rank, event->cause));
    tree_root_.on_worker_lost(event->rank);
    scheduler_.on_worker_lost(event->rank, now);
  }
  if (event->kind == TransportEvent::message) {
    received_.add(event->content);
    tree_root_.receive(event->content, [&](WorkerId worker, Reply& reply) { scheduler_.on_reply(worker, reply, now); });
    scheduler_.advance(now);
  }
  return true;
}

void Driver::abort_job() {
  assert(job_ != nullptr);
  if (!job_->error) job_->error = std::current_exception();
  scheduler_.cancel_job(get_steady_seconds());
}

template <class Notify>
void Driver::notify_observers(const Notify& notify) {
  for (auto observer = observers.begin(); observer != observers.end();) {
    try {
      notify(**observer);
      ++observer;
    } catch (...) {
      // It has missed an event, so its state no longer matches those that follow.
      observer = observers.erase(observer);
      if (job_ != nullptr) {
        abort_job();
      } else {
        log::warning("monitoring has stopped: " + describe_current_exception().message);
      }
    }
  }
}

void Driver::dispatch_events() {
  queue_commands();
  flush_commands();
  if (scheduler_.events.empty()) return;
  const double now = get_steady_seconds();
  Events events = std::exchange(scheduler_.events, std::move(dispatched_events_));
  for (Event& event : events) {
    notify_observers([&](Observer& observer) { observer.on_event(event, now); });
    if (auto* task = std::get_if<event::TaskFinished>(&event)) {
      metrics.tasks += task->report.range.size();
      metrics.spilled_bytes += task->report.spilled_bytes;
      recovery.partitions_rebuilt += task->rebuilt ? task->report.range.size() : 0;
      for (AccumulatorUpdate& update : task->report.updates) nodes_.record_update(std::move(update));
      if (task->node_id == job_->node) accept_result(task->report);
    } else if (std::holds_alternative<event::StageStarted>(event)) {
      ++metrics.stages;
    } else if (const auto* started = std::get_if<event::ExchangeStarted>(&event)) {
      metrics.shuffles += started->node_id != 0 ? 1 : 0;
    } else if (const auto* exchange = std::get_if<event::ExchangeEnded>(&event)) {
      metrics.exchanged_bytes += exchange->sent_bytes;
      metrics.spilled_bytes += exchange->spilled_bytes;
    } else if (const auto* lost = std::get_if<event::WorkerLost>(&event)) {
      ++recovery.ranks_lost;
      recovery.spares_used += lost->replacement ? 1 : 0;
    } else if (const auto* blocked = std::get_if<event::JobBlocked>(&event)) {
      log::warning(
          fmt::format("{} waits for a cancelled task of an earlier job, which still runs the same code on rank {}",
                      nodes_.describe(blocked->node_id), blocked->worker));
    } else if (auto* ended = std::get_if<event::JobEnded>(&event)) {
      ++metrics.jobs;
      job_->ended = std::move(*ended);
    }
  }
  events.clear();
  dispatched_events_ = std::move(events);
}

void Driver::accept_result(reply::Finished& report) try {
  assert(!job_->buffered_results.contains(report.range.begin));
  if (job_->error) return;
  if (job_->kept_bytes_per_record > 0) {
    // Records are held twice while they move into their vector.
    job_->kept_bytes += std::max(report.size_bytes, report.record_count * job_->kept_bytes_per_record) * 2;
    if (job_->kept_bytes > result_budget_bytes_) {
      throw Error(
          fmt::format("{}: the result needs more than the {} MB that the driver may use. Save it with "
                      "save_as_text_file, stream it with to_local_iterator, take less, or raise --driver-memory",
                      nodes_.describe(job_->node), result_budget_bytes_ >> 20));
    }
  }
  job_->has_all_results &= report.record_count == 0 || !report.result.empty();
  if (report.range.begin != job_->next_partition) {
    job_->buffered_results.try_emplace(report.range.begin, report.range.end, std::move(report.result));
    return;
  }
  for (std::pair ready(report.range.end, std::move(report.result));;) {
    for (const Payload& payload : ready.second) job_->receive(payload);
    job_->next_partition = ready.first;
    const auto next = job_->buffered_results.extract(ready.first);
    if (!next) return;
    ready = std::move(next.mapped());
  }
} catch (...) {
  abort_job();
}

void Driver::handle_pending_events() {
  while (job_ == nullptr && !fatal_error_ && receive_event()) dispatch_events();
}

void Driver::wait_for_job_end() {
  double last_event_time = get_steady_seconds();
  double next_tick = last_event_time + tick_seconds;
  for (dispatch_events(); !job_->ended && !fatal_error_; dispatch_events()) {
    const bool has_received = receive_event();
    const double now = get_steady_seconds();
    if (has_received) last_event_time = now;
    if (now >= next_tick) {
      next_tick = now + tick_seconds;
      if (cancel_requested.exchange(false)) scheduler_.cancel_job(now);
      scheduler_.on_tick(now);
      notify_observers([&](Observer& observer) { observer.on_tick(now); });
    } else if (!has_received && scheduler_.events.empty()) {
      transport_->wait_for_event(now - last_event_time);
    }
  }
}

bool Driver::run_job(NodeId node, PartitionRange partitions, const std::function<void(const Payload&)>& receive,
                     std::size_t kept_bytes_per_record, std::uint64_t max_result_bytes) {
  if (fatal_error_) throw RestartableError(*fatal_error_);
  if (job_ != nullptr) throw Error("an action cannot be called from a function that another action is running");
  nodes_.prepare(node);
  graph().at(node).is_pure |= is_builtin_action(nodes_.at(node).name);
  Job job{node, partitions.begin, receive, kept_bytes_per_record};
  job_ = &job;
  cancel_requested = false;
  try {
    scheduler_.submit_job(node, partitions, kept_bytes_per_record > 0 ? result_budget_bytes_ / 2 : max_result_bytes,
                          get_steady_seconds());
    wait_for_job_end();
  } catch (...) {
    // The scheduler or the transport was interrupted in the middle of a step, so no further job can run.
    fatal_error_ = "the driver failed during a job: " + describe_current_exception().message;
  }
  job_ = nullptr;
  if (fatal_error_) throw RestartableError(*fatal_error_);
  if (job.error) std::rethrow_exception(job.error);
  if (job.ended->failure) throw_failure(*job.ended->failure);
  if (job.ended->cancelled) throw Cancelled();
  return job.has_all_results;
}

void Driver::throw_failure(const Failure& failure) {
  const std::string message = nodes_.contains(failure.node_id)
                                  ? fmt::format("{} (in {}, partition {})", failure.message,
                                                nodes_.describe(failure.node_id), failure.partition)
                                  : failure.message;
  if (failure.is_input_error) throw InputError(message);
  if (failure.restartable) throw RestartableError(message);
  throw Error(message);
}

bool Driver::stop(int status) {
  handle_pending_events();
  log::debug(fmt::format("in {} stages, the driver sent {} messages of {} bytes and received {} messages of {} bytes",
                         metrics.stages, sent_.message_count, sent_.size_bytes, received_.message_count,
                         received_.size_bytes));
  bool are_all_alive = recovery.ranks_lost == 0 && !fatal_error_;
  std::set<WorkerId> unacknowledged(scheduler_.get_worker_registry().get_members().begin(),
                                    scheduler_.get_worker_registry().get_members().end());
  tree_root_.add({command::Stop{status, !are_all_alive}, scheduler_.get_worker_registry().get_member_set()});
  flush_commands();
  for (const double start = get_steady_seconds();
       !unacknowledged.empty() && !(fatal_error_ && get_steady_seconds() > start + 1);) {
    std::optional<TransportEvent> event = transport_->receive();
    if (!event) {
      transport_->wait_for_event(get_steady_seconds() - start);
    } else if (event->kind != TransportEvent::message) {
      are_all_alive = are_all_alive && !unacknowledged.contains(event->rank);
      unacknowledged.erase(event->rank);
    } else {
      tree_root_.receive(event->content, [&](WorkerId worker, const Reply& reply) {
        if (std::holds_alternative<reply::Stopped>(reply)) unacknowledged.erase(worker);
      });
    }
  }
  return are_all_alive;
}

}  // namespace rekindle::detail
