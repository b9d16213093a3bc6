#include "worker/worker.hpp"

#include <cassert>
#include <thread>

#include "common/clock.hpp"
#include "common/testing.hpp"
#include "memory/buffer_pool.hpp"
#include "worker/crash_guard.hpp"
#include "worker/step_progress.hpp"

namespace rekindle::detail {
namespace {

constexpr auto check_interval = std::chrono::milliseconds(5);
/// A running task reports its progress at this interval, so short tasks cost no further message.
constexpr double progress_interval_seconds = 0.1;
/// An idle thread takes partitions only from a task that has run for this long.
constexpr double min_steal_seconds = 0.001;
/// No task starts while this much waits to be received by the driver. That is checked only after a large result.
constexpr std::uint64_t max_backlog_bytes = 16 << 20;
constexpr std::uint64_t min_backlog_result_bytes = 64 << 10;
/// A cancelled task that is still running after this long has its thread replaced.
constexpr double stuck_seconds = 0.1;
constexpr double trim_after_idle_seconds = 3;

}  // namespace

Worker::Worker(WorkerId id, std::size_t thread_count, std::shared_ptr<Transport> transport,
               std::shared_ptr<const RankTree> tree)
    : id_(id),
      thread_count_(thread_count),
      transport_(std::move(transport)),
      relay_(std::move(tree), id, std::bind_front(&Transport::send, transport_.get())),
      fetcher_(id, catalog_, steps_, std::bind_front(&Transport::send, transport_.get())) {}

Worker::Result Worker::serve() {
  Lock lock(mutex_);
  last_activity_ = get_steady_seconds();
  for (std::size_t i = 0; i < thread_count_; ++i) start_thread();
  while (!has_stopped_.wait_for(lock, check_interval, [&] { return stop_.has_value(); }))
    run_periodic_checks(get_steady_seconds());
  has_work_.notify_all();
  has_stopped_.wait_for(lock, std::chrono::milliseconds(300), [&] { return live_thread_count_ == 0; });
  catalog_.clear();
  return {*stop_, !running_tasks_.empty()};
}

void Worker::run_periodic_checks(double now) {
  if (const auto report = crash_guard::get_crash_report()) {
    send_reply_directly(*report);
    // Lets the transport deliver the report before the driver detects the death.
    for (int i = 0; i < 10; ++i) {
      transport_->receive();
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    crash_guard::kill_process();
  }
  while (!is_polling_ && !stop_ && poll_transport()) has_work_.notify_all();
  for (RunningTask& running : running_tasks_) {
    if (now - running.last_report_time > progress_interval_seconds) report_progress(running, now);
    if (running.state == RunningTask::State::cancelled && now - running.cancel_time > stuck_seconds) {
      running.state = RunningTask::State::replaced;
      start_thread();
    }
  }
  relay_.update(steps_.is_idle(), now);
  if (running_tasks_.size() < thread_count_ && find_task()) has_work_.notify_one();
  if (running_tasks_.empty() && now - last_activity_ > trim_after_idle_seconds) buffer_pool::trim();
}

void Worker::report_progress(RunningTask& running, double now) {
  const Attempt& attempt = *running.attempt;
  const PartitionId partition = attempt.get_current_partition();
  running.last_report_time = now;
  if (std::exchange(running.reported_partition, partition) == partition) return;
  relay_.add_reply(reply::Started{attempt.run->stage_id, attempt.get_first_partition(), partition});
}

void Worker::start_thread() {
  ++live_thread_count_;
  std::thread([self = shared_from_this()] { self->run_task_loop(); }).detach();
}

void Worker::run_task_loop() {
  crash_guard::install_signal_stack();
  Lock lock(mutex_);
  while (!stop_) {
    if (find_task()) {
      if (!run_next_task(lock)) break;
    } else if (is_polling_) {
      has_work_.wait(lock);
    } else if (!poll_transport()) {
      is_polling_ = true;
      const double idle_seconds = get_steady_seconds() - last_activity_;
      lock.unlock();
      transport_->wait_for_event(idle_seconds);
      lock.lock();
      is_polling_ = false;
    }
  }
  --live_thread_count_;
  has_stopped_.notify_all();
}

bool Worker::find_task() {
  if (may_have_backlog_) may_have_backlog_ = transport_->get_unsent_bytes(0) > max_backlog_bytes;
  if (may_have_backlog_) return false;
  if (queued_ranges_.empty() && !running_tasks_.empty()) {
    const double now = get_steady_seconds();
    for (const RunningTask& running : running_tasks_) {
      if (running.state != RunningTask::State::active || now - running.start_time < min_steal_seconds) continue;
      const PartitionRange tail = running.attempt->steal_unstarted();
      if (tail.empty()) continue;
      queued_ranges_.push_back({running.attempt->run, tail});
      has_work_.notify_one();  // the next idle thread may find another tail
      break;
    }
  }
  return !queued_ranges_.empty();
}

bool Worker::run_next_task(Lock& lock) {
  assert(lock.owns_lock() && !queued_ranges_.empty());
  const auto running = running_tasks_.insert(running_tasks_.end(), {nullptr, get_steady_seconds()});
  const auto report_start = [this, running] {
    const std::lock_guard report_lock(mutex_);
    report_progress(*running, get_steady_seconds());
    relay_.flush_directly();
  };
  Attempt attempt(catalog_, std::move(queued_ranges_.front().run), queued_ranges_.front().range, report_start);
  running->attempt = &attempt;
  running->last_report_time = running->start_time;
  queued_ranges_.pop_front();
  if (!queued_ranges_.empty()) has_work_.notify_one();
  const StepId stage_id = attempt.run->stage_id;
  lock.unlock();
  Reply reply = rejection_ ? reply::Failed{stage_id, make_unit_range(attempt.get_first_partition()), *rejection_}
                           : attempt.execute();
  lock.lock();
  const bool is_replaced = running->state == RunningTask::State::replaced;
  running_tasks_.erase(running);

  const PartitionRange unstarted = attempt.take_unstarted();
  const PartitionRange range{attempt.get_first_partition(), unstarted.begin};
  const auto* finished = std::get_if<reply::Finished>(&reply);
  if (attempt.cancelled) {
    relay_.add_reply(reply::Returned{stage_id, {{range.begin, unstarted.end}}});
  } else if (finished == nullptr) {
    std::get<reply::Failed>(reply).range.end = unstarted.end;
    steps_.end_work(stage_id, range.size() + unstarted.size(), false);
    send_reply_directly(reply);
  } else {
    if (!unstarted.empty()) queued_ranges_.push_front({attempt.run, unstarted});
    may_have_backlog_ |= !finished->result.empty() && finished->size_bytes >= min_backlog_result_bytes;
    steps_.end_work(stage_id, range.size(), true);
    relay_.add_reply(reply);
  }
  last_activity_ = get_steady_seconds();
  testing::reach_fault_point("report");
  advance_steps();
  if (attempt.run->report_each_partition) relay_.flush();
  testing::reach_fault_point("reported");
  return !is_replaced;
}

void Worker::advance_steps() {
  advance_worker_steps(steps_, fetcher_, relay_, std::bind_front(&Worker::enqueue_ranges, this));
  relay_.update(steps_.is_idle(), get_steady_seconds());
}

void Worker::enqueue_ranges(const command::Run& command, std::span<const Assignment> assignments) {
  const auto run = std::make_shared<const command::Run>(command);
  const std::size_t max_slice_count = run->has_fixed_ranges ? 1 : (thread_count_ - 1) / assignments.size() + 1;
  for (const Assignment& assignment : assignments) {
    const std::size_t slice_count = std::min<std::size_t>(max_slice_count, assignment.range.size());
    for (std::size_t i = 0; i < slice_count; ++i)
      queued_ranges_.push_back({run, get_even_slice(assignment.range, i, slice_count)});
  }
}

void Worker::send_reply_directly(const Reply& reply) {
  relay_.add_reply(reply);
  relay_.flush_directly();
}

}  // namespace rekindle::detail
