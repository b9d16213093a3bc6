#include "monitor/recorder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cassert>
#include <cerrno>

#include "driver/driver.hpp"
#include "monitor/format.hpp"
#include "scheduler/pipeline.hpp"

namespace rekindle::monitor {

using namespace detail;

namespace {

constexpr std::size_t max_operations = 200;
/// Programs may give each iteration's RDD a distinct name.
constexpr std::size_t max_names_per_site = 12;
constexpr std::size_t max_edges = 1000;
constexpr std::size_t max_incidents = 100;
constexpr std::size_t max_rank_lanes = 32;
constexpr std::size_t exchange_lane_index = 0;
/// The maximum time for which a worker batches task reports.
constexpr double report_delay_seconds = 0.03;

std::string describe_cluster(const Cluster& cluster) {
  std::set<std::string> hosts;
  std::uint64_t thread_count = 0;
  for (const RankInfo& rank : cluster.ranks) {
    hosts.insert(rank.host);
    thread_count += rank.spare ? 0 : rank.threads;
  }
  return fmt::format("{} on {}, {}, live recovery {}", format_count(cluster.ranks.size(), "rank"),
                     format_count(hosts.size(), "host"), format_count(thread_count, "task thread"),
                     cluster.live_recovery ? "on" : "off");
}

}  // namespace

Recorder::Recorder(const Context& context, Driver& driver, double now)
    : driver_(driver), start_seconds_(now), parallelism_check_(context.cluster(), driver) {
  history_.command = program_invocation_short_name;
  for (const std::string& argument : context.args()) history_.command += ' ' + argument;
  history_.cluster_description = describe_cluster(context.cluster());
  create_lanes(context.cluster());
}

void Recorder::create_lanes(const Cluster& cluster) {
  const std::size_t rank_count = cluster.ranks.size();
  const std::size_t first_worker = rank_count == 1 ? 0 : 1;
  const std::size_t ranks_per_lane = (rank_count - first_worker + max_rank_lanes - 1) / max_rank_lanes;
  ranks_.resize(rank_count);
  history_.lanes.push_back({"exchanges", "all workers", 1});
  for (std::size_t first = first_worker; first < rank_count; first += ranks_per_lane) {
    const std::size_t last = std::min(rank_count, first + ranks_per_lane) - 1;
    Lane lane{first < last ? fmt::format("ranks {}–{}", first, last)
                           : fmt::format("{} {}", cluster.ranks[first].spare ? "spare" : "rank", first)};
    std::set<std::string> hosts;
    for (std::size_t rank = first; rank <= last; ++rank) {
      const RankInfo& info = cluster.ranks[rank];
      ranks_[rank] = {history_.lanes.size(), std::vector<double>(info.threads)};
      lane.thread_count += info.threads;
      ++lane.live_rank_count;
      hosts.insert(info.host);
    }
    lane.hosts = fmt::format("{}", fmt::join(hosts, ", "));
    history_.lanes.push_back(std::move(lane));
  }
  history_.timeline = Timeline(history_.lanes.size());
}

std::size_t Recorder::find_or_add_operation(std::string_view name, std::string_view file, int line) {
  std::vector<Operation>& operations = history_.operations;
  const auto site = operations_by_call_site_.find(std::tuple(line, file));
  if (site != operations_by_call_site_.end()) {
    for (const std::size_t index : site->second) {
      if (operations[index].name == name) return index;
    }
    if (site->second.size() > max_names_per_site) return site->second.back();
    if (site->second.size() == max_names_per_site) name = "(other names)";
  }
  if (operations.size() == max_operations) operations.push_back({"(other operations)"});
  if (operations.size() > max_operations) return max_operations;
  operations_by_call_site_[{line, std::string(file)}].push_back(operations.size());
  operations.push_back(
      {std::string(name), file.empty() ? "" : fmt::format("{}:{}", file.substr(file.rfind('/') + 1), line)});
  return operations.size() - 1;
}

std::size_t Recorder::record_operation(const RddNode& node) {
  const DriverNode& driver_node = driver_.nodes().at(node.id);
  const std::size_t index = find_or_add_operation(driver_node.name, driver_node.site.file, driver_node.site.line);
  Operation& operation = history_.operations[index];
  operation.first_node = std::min(operation.first_node, node.id);
  operation.partition_count = node.partition_count;
  operation.writes_shuffle |= node.kind == NodeKind::map_output;
  operation.is_cached |= node.level != StorageLevel::none;
  return index;
}

std::size_t Recorder::find_or_add_stage(std::size_t operation_index, bool writes_shuffle) {
  const auto [found, is_new] = stage_indices_.try_emplace({operation_index, writes_shuffle}, history_.stages.size());
  if (is_new) history_.stages.push_back({operation_index, writes_shuffle});
  return found->second;
}

void Recorder::add_incident(Incident incident) {
  if (history_.incidents.size() < max_incidents) return history_.incidents.push_back(std::move(incident));
  ++history_.omitted_incident_count;
}

void Recorder::on_event(const Event& event, double now) {
  const double time = now - start_seconds_;
  const auto dispatch_event = [&](const auto& content) {
    if constexpr (requires { handle_event(content, time); }) handle_event(content, time);
  };
  std::visit(dispatch_event, event);
  if (auto notice = parallelism_check_.on_event(event, now))
    add_incident({Incident::Kind::notice, time, std::move(*notice)});
  if (auto message = recovery_tracker_.on_event(event, now)) {
    const auto* lost = std::get_if<event::WorkerLost>(&event);
    add_incident({lost ? Incident::Kind::rank_loss : Incident::Kind::recovery, time, std::move(*message),
                  lost ? ranks_[lost->worker].lane_index : 0});
  }
}

void Recorder::handle_event(const event::StageStarted& started, double time) {
  Graph& graph = driver_.graph();
  RddNode& root = graph.at(started.node_id);
  const Pipeline pipeline(graph, root);
  for (const RddNode* member : pipeline.members) {
    if (member->kind == NodeKind::value) continue;
    const std::size_t child = record_operation(*member);
    for (const Dependency& dependency : member->dependencies) {
      const RddNode& input = graph.at(dependency.parent);
      if (input.kind == NodeKind::value) continue;
      const std::size_t parent = record_operation(input);
      if (parent != child && history_.edges.size() < max_edges) history_.edges.insert({parent, child});
    }
  }
  const auto is_cached = [](const RddNode* node) { return node->level != StorageLevel::none; };
  stage_ =
      ActiveStage{find_or_add_stage(record_operation(root), root.kind == NodeKind::map_output), time, is_cached(&root),
                  static_cast<std::size_t>(std::ranges::count_if(pipeline.stored_inputs, is_cached))};
}

void Recorder::handle_event(const event::TaskFinished& task, double time) {
  assert(stage_);
  const reply::Finished& report = task.report;
  stage_->task_count += report.range.size();
  stage_->task_seconds += report.seconds;
  stage_->slowest_task_seconds = std::max(stage_->slowest_task_seconds, report.max_partition_seconds);

  StageTotals& totals = history_.stages[stage_->stage_index];
  totals.rebuilt_task_count += task.rebuilt ? report.range.size() : 0;
  totals.shuffle_bytes += totals.writes_shuffle ? report.size_bytes : 0;
  totals.cached_bytes += stage_->is_cached ? report.size_bytes : 0;
  totals.spilled_bytes += report.spilled_bytes;
  totals.cache_read_count += stage_->cached_input_count * report.range.size();
  totals.cache_miss_count += report.cache_misses;
  history_.operations[totals.operation_index].is_rebuilt |= task.rebuilt;

  // Clocks differ between hosts, so the start time is estimated from the duration, as early as the thread was idle.
  RankState& rank = ranks_[task.worker];
  double& thread_idle_time = *std::ranges::min_element(rank.thread_idle_times);
  const double latest_begin = time - report.seconds;
  const double begin =
      std::min(latest_begin, std::max({thread_idle_time, stage_->start_seconds, latest_begin - report_delay_seconds}));
  thread_idle_time = begin + report.seconds;
  history_.timeline.add_interval(rank.lane_index, begin, thread_idle_time, stage_->stage_index, task.rebuilt);
}

void Recorder::handle_event(const event::StageEnded&, double time) {
  assert(stage_);
  StageTotals& totals = history_.stages[stage_->stage_index];
  ++totals.run_count;
  totals.wall_seconds += time - stage_->start_seconds;
  totals.task_count += stage_->task_count;
  totals.task_seconds += stage_->task_seconds;
  totals.slowest_task_seconds += stage_->slowest_task_seconds;
  totals.mean_task_seconds +=
      stage_->task_seconds / static_cast<double>(std::max<std::uint64_t>(1, stage_->task_count));
  stage_.reset();
}

void Recorder::handle_event(const event::ExchangeStarted& started, double time) {
  const std::size_t operation_index = started.node_id != 0 ? record_operation(driver_.graph().at(started.node_id))
                                                           : find_or_add_operation("copies between workers", "", 0);
  exchange_ = ActiveStage{find_or_add_stage(operation_index, started.node_id != 0), time};
}

void Recorder::handle_event(const event::ExchangeEnded& ended, double time) {
  assert(exchange_);
  StageTotals& totals = history_.stages[exchange_->stage_index];
  totals.wall_seconds += time - exchange_->start_seconds;
  totals.sent_bytes += ended.sent_bytes;
  totals.spilled_bytes += ended.spilled_bytes;
  history_.timeline.add_interval(exchange_lane_index, exchange_->start_seconds, time, exchange_->stage_index, false);
  exchange_.reset();
}

void Recorder::handle_event(const event::WorkerLost& lost, double time) {
  ++history_.lost_rank_count;
  Lane& lane = history_.lanes[ranks_[lost.worker].lane_index];
  if (--lane.live_rank_count == 0) lane.loss_seconds = time;
}

void Recorder::handle_event(const event::JobEnded& ended, double time) {
  ++history_.job_count;
  if (ended.cancelled)
    add_incident({Incident::Kind::job_failure, time, fmt::format("job {} was cancelled", history_.job_count)});
  if (!ended.failure) return;
  add_incident({Incident::Kind::job_failure, time,
                fmt::format("job {} failed: {}", history_.job_count, ended.failure->message)});
  if (const RddNode* failed_node = driver_.graph().find_live(ended.failure->node_id))
    history_.operations[record_operation(*failed_node)].has_failed = true;
}

const History& Recorder::finish_history(int exit_status, const std::string& error, double now) {
  history_.exit_status = exit_status;
  history_.error = error;
  history_.wall_seconds = now - start_seconds_;
  if (exchange_) handle_event(event::ExchangeEnded{}, history_.wall_seconds);
  if (stage_) handle_event(event::StageEnded{}, history_.wall_seconds);
  history_.timeline.extend_to(history_.wall_seconds);
  return history_;
}

}  // namespace rekindle::monitor
