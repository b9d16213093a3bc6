#include "monitor/parallelism_check.hpp"

#include <fmt/format.h>

#include "monitor/format.hpp"

namespace rekindle::monitor {
namespace {

constexpr double long_stage_seconds = 3;

}  // namespace

ParallelismCheck::ParallelismCheck(const Cluster& cluster, detail::Driver& driver) : driver_(driver) {
  for (const RankInfo& rank : cluster.ranks) thread_count_ += rank.spare ? 0 : rank.threads;
}

std::optional<std::string> ParallelismCheck::on_event(const detail::Event& event, double now) {
  if (const auto* stage = std::get_if<detail::event::StageStarted>(&event)) {
    const bool has_too_few =
        stage->partition_count < thread_count_ && driver_.graph().at(stage->node_id).partition_count < thread_count_;
    node_id_ = has_too_few ? stage->node_id : 0;
    start_seconds_ = now;
  }
  if (!std::holds_alternative<detail::event::StageEnded>(event)) return std::nullopt;
  std::optional<std::string> notice = on_tick(now);
  node_id_ = 0;
  return notice;
}

std::optional<std::string> ParallelismCheck::on_tick(double now) {
  if (node_id_ == 0 || now - start_seconds_ < long_stage_seconds || std::exchange(has_reported_, true))
    return std::nullopt;
  return fmt::format(
      "{} has {} for {}, so some threads are idle. Use --partitions, a partition count argument or repartition",
      sanitize_text(driver_.nodes().describe(node_id_)),
      format_count(driver_.graph().at(node_id_).partition_count, "partition"),
      format_count(thread_count_, "task thread"));
}

}  // namespace rekindle::monitor
