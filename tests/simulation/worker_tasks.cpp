// How the simulated workers run tasks.
#include <numeric>
#include <rekindle/detail/serialization/keys.hpp>

#include "simulation/cluster.hpp"

namespace rekindle::simulation {
namespace {

constexpr std::uint64_t max_evaluation_count = 1'000'000;

}  // namespace

std::uint64_t Cluster::compute_content(Worker& worker, NodeId node_id, PartitionId partition, Attempt& attempt) {
  const RddNode& node = model_[node_id];
  require(worker.definitions.contains(node_id), "a worker has the code of what it computes");
  require(node.kind == NodeKind::pipelined || node_id == attempt.run.node_id, "a task finds its stored inputs");
  require(++statistics.evaluation_count < max_evaluation_count, "the number of evaluations is not exponential");
  if (node.side_effects || (!node.is_pure && !config_.settings.speculation))
    attempt.impure_evaluations.emplace(node.code_id, partition);
  std::uint64_t content = LineageModel::make_initial_content(node_id, partition);
  for (const Dependency& dependency : worker.definitions.at(node_id)) {
    const NodeKind parent_kind = model_[dependency.parent].kind;
    require(parent_kind != NodeKind::value || worker.definitions.contains(dependency.parent),
            "a task finds its broadcasts");
    if (parent_kind == NodeKind::partial_results) content = 0;
    dependency.mapping.for_each(partition, [&](PartitionId p) {
      const std::optional<StoredBlock> stored = worker.catalog.find(dependency.parent, p);
      if (parent_kind == NodeKind::partial_results) {
        content += stored ? stored->checksum : 0;
        return;
      }
      std::uint64_t input = stored ? stored->checksum : compute_content(worker, dependency.parent, p, attempt);
      for (const Slice& slice : stored ? stored->block.value() : Block()) input = mix_bits(input + slice.records);
      content = mix_bits(content + input);
    });
  }
  return content;
}

void Cluster::check_concurrency(const Attempt& attempt) {
  for (const Worker& worker : workers_) {
    for (const Attempt& other : worker.attempts) {
      // Two tasks of one stage may both read a partition that is not persisted.
      const bool is_duplicate =
          other.run.stage_id == attempt.run.stage_id && !intersect(other.range, attempt.range).empty();
      if (!is_duplicate && other.run.stage_id == attempt.run.stage_id) continue;
      statistics.concurrent_attempt_count += is_duplicate ? 1 : 0;
      require(std::ranges::find_first_of(other.impure_evaluations, attempt.impure_evaluations) ==
                  other.impure_evaluations.end(),
              "impure code never runs twice at once for one partition");
    }
  }
}

void Cluster::start_task(Worker& worker) {
  if (worker.queued_ranges.empty() || !std::ranges::all_of(worker.attempts, &Attempt::is_cancelled)) return;
  auto& [run, queued] = worker.queued_ranges.front();
  Attempt started{run, queued};
  if (checks_contents() && !run.has_fixed_ranges) started.range.end -= network_.draw_below(queued.size());
  queued.begin = started.range.end;
  if (queued.empty()) worker.queued_ranges.pop_front();
  const auto [begin, end] = started.range;
  const NodeId node_id = started.run.node_id;

  double seconds = started.range.size() * config_.partition_seconds;
  if (checks_contents()) {
    worker.started_partitions[node_id].insert(started.range);
    if (started.run.report_starts) reply_directly(worker, reply::Started{started.run.stage_id, begin, begin});
    const bool is_merge = !model_[node_id].dependencies.empty() &&
                          model_[model_[node_id].dependencies[0].parent].kind == NodeKind::partial_results;
    for (PartitionId partition = begin; partition < end; ++partition) {
      const std::uint64_t content = started.contents.emplace_back(compute_content(worker, node_id, partition, started));
      require(is_merge || content == model_.get_expected_content(node_id, partition),
              "each partition has the expected content");
      require(!is_merge || node_id != result_node_id_ || content == model_.get_expected_total(node_id),
              "a reduction merges each partition once");
    }
    check_concurrency(started);
    seconds = network_.draw_bool(config_.faults.stall_probability) ? stall_seconds : network_.draw_seconds(0.02);
  }
  const auto attempt = worker.attempts.insert(worker.attempts.end(), std::move(started));
  network_.schedule(seconds, [=, this, &worker] {
    if (worker.death_time) return;
    finish_task(worker, *attempt, seconds);
    worker.attempts.erase(attempt);
    process_messages(worker);
  });
}

void Cluster::finish_task(Worker& worker, const Attempt& attempt, double seconds) {
  if (attempt.is_cancelled) return worker.relay.add_reply(reply::Returned{attempt.run.stage_id, {attempt.range}});
  reply::Finished finished = store_output(worker, attempt);
  finished.seconds = seconds;
  worker.steps.end_work(attempt.run.stage_id, attempt.range.size(), true);
  worker.relay.add_reply(finished);
}

Block Cluster::make_map_output(const Attempt& attempt) const {
  Block block;
  const NodeId node_id = attempt.run.node_id;
  for (PartitionId bucket = 0; checks_contents() && bucket < model_.get_bucket_count(node_id); ++bucket) {
    for (PartitionId partition = attempt.range.begin; partition < attempt.range.end; ++partition) {
      if (model_.has_record(node_id, partition, bucket))
        block.push_back(
            {empty_page_, 0, 0, LineageModel::make_record(attempt.contents[partition - attempt.range.begin]), bucket});
    }
  }
  return block;
}

reply::Finished Cluster::store_output(Worker& worker, const Attempt& attempt) {
  const auto& [run, range] = std::tie(attempt.run, attempt.range);
  const std::uint64_t total = std::reduce(attempt.contents.begin(), attempt.contents.end());
  reply::Finished finished{run.stage_id, range, total, checks_contents() ? total % 1000 : 8 * range.size(),
                           range.size()};
  if (run.output_mode == command::OutputMode::map_output) {
    Block block = make_map_output(attempt);
    RangeSet buckets;
    for (const Slice& slice : block) buckets.insert(make_unit_range(slice.bucket));
    finished.bucket_ranges.assign(buckets.begin(), buckets.end());
    // Like a real one, this checksum is not the sum of those of the range's parts.
    finished.checksum = mix_bits(total);
    worker.catalog.replace(run.node_id, range, {{range.begin, {std::move(block)}}});
  } else if (run.output_mode == command::OutputMode::partial_results) {
    worker.catalog.replace(run.node_id, range, {{range.begin, {Block(), false, total}}});
    if (!checks_contents()) finished.result.push_back({SharedBytes::from(std::string(8, 0)), 1, range.begin});
  } else if (run.output_mode != command::OutputMode::send_to_driver) {
    for (PartitionId i = 0; i < range.size(); ++i)
      worker.catalog.put(run.node_id, range.begin + i, {Block(), false, checks_contents() ? attempt.contents[i] : 0});
  }
  return finished;
}

}  // namespace rekindle::simulation
