// The only file of the library that includes inja and nlohmann_json, which are slow to compile.
#include "monitor/page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <inja/inja.hpp>
#include <nlohmann/json.hpp>
#include <rekindle/version.hpp>

#include "monitor/format.hpp"
#include "monitor/lineage_layout.hpp"
#include "monitor/timeline_layout.hpp"

namespace rekindle::monitor {
namespace {

using Json = nlohmann::json;

#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wc23-extensions"
#endif
constexpr unsigned char report_template[] = {
#embed "report.html"
};
#ifdef __clang__
#pragma clang diagnostic pop
#endif

/// The number of `color-N` classes in report.html.
constexpr std::size_t stage_color_count = 12;

std::string format_coordinate(double pixels) { return fmt::format("{:.1f}", pixels); }

/// Empty for 0 bytes.
std::string format_nonzero_bytes(std::uint64_t bytes) { return bytes > 0 ? format_bytes(bytes) : ""; }

/// For example "map at main.cpp:12".
std::string format_title(const Operation& operation, std::size_t max_characters = 200) {
  return sanitize_text(operation.call_site.empty() ? operation.name : operation.name + " at " + operation.call_site,
                       max_characters);
}

Json make_totals_data(const History& history) {
  const auto sum_over_stages = [&](std::uint64_t StageTotals::* member) {
    std::uint64_t total = 0;
    for (const StageTotals& stage : history.stages) total += stage.*member;
    return total;
  };
  return {{"time", format_seconds(history.wall_seconds)},
          {"job_count", history.job_count},
          {"stage_count", sum_over_stages(&StageTotals::run_count)},
          {"task_count", sum_over_stages(&StageTotals::task_count)},
          {"shuffled", format_bytes(sum_over_stages(&StageTotals::shuffle_bytes))},
          {"spilled", format_bytes(sum_over_stages(&StageTotals::spilled_bytes))},
          {"lost_rank_count", history.lost_rank_count},
          {"rebuilt_partition_count", sum_over_stages(&StageTotals::rebuilt_task_count)}};
}

Json make_stages_data(const History& history) {
  double max_wall_seconds = 1e-9;
  for (const StageTotals& stage : history.stages) max_wall_seconds = std::max(max_wall_seconds, stage.wall_seconds);
  Json stages = Json::array();
  for (const StageTotals& stage : history.stages) {
    const Operation& operation = history.operations[stage.operation_index];
    const std::uint64_t cache_read_count = std::max(stage.cache_read_count, stage.cache_miss_count);
    stages.push_back({{"color", stages.size() % stage_color_count},
                      {"title", format_title(operation)},
                      {"name", sanitize_text(operation.name, 40)},
                      {"call_site", sanitize_text(operation.call_site, 40)},
                      {"time", format_seconds(stage.wall_seconds)},
                      {"time_percent", fmt::format("{:.0f}", 100 * stage.wall_seconds / max_wall_seconds)},
                      {"run_count", stage.run_count},
                      {"task_count", stage.task_count},
                      {"rebuilt_task_count", stage.rebuilt_task_count},
                      {"task_time", format_seconds(stage.task_seconds)},
                      {"skew", stage.mean_task_seconds > 0
                                   ? fmt::format("{:.1f}×", stage.slowest_task_seconds / stage.mean_task_seconds)
                                   : ""},
                      {"shuffled", format_nonzero_bytes(stage.shuffle_bytes)},
                      {"sent", format_nonzero_bytes(stage.sent_bytes)},
                      {"spilled", format_nonzero_bytes(stage.spilled_bytes)},
                      {"cached", format_nonzero_bytes(stage.cached_bytes)},
                      {"cache_hit_count", cache_read_count - stage.cache_miss_count},
                      {"cache_read_count", cache_read_count}});
  }
  return stages;
}

/// One shape for each stage that ran in the lane.
Json make_shapes_data(const History& history, const TimelineLayout& layout, std::size_t lane_index) {
  // A lane with more shapes has no tooltips, which bounds the size of the page.
  constexpr std::size_t max_titled_shapes = 24;
  const auto segments_by_stage = layout.compute_segments(lane_index);
  Json shapes = Json::array();
  for (const auto& [stage_index, segments] : segments_by_stage) {
    Json shape{{"is_rebuild", stage_index == TimelineLayout::rebuild_index},
               {"has_title", segments_by_stage.size() <= max_titled_shapes},
               {"segments", Json::array()}};
    if (stage_index != TimelineLayout::rebuild_index) {
      shape["color"] = stage_index % stage_color_count;
      shape["title"] = format_title(history.operations[history.stages[stage_index].operation_index], 80);
    }
    for (const TimelineLayout::Segment& segment : segments)
      shape["segments"].push_back({{"begin", segment.begin_bin}, {"end", segment.end_bin}, {"level", segment.level}});
    shapes.push_back(std::move(shape));
  }
  return shapes;
}

Json make_timeline_data(const History& history) {
  const TimelineLayout layout(history);
  const int lane_height = layout.get_lane_pitch() - 4;
  Json timeline{{"left", TimelineLayout::plot_left},
                {"top", TimelineLayout::plot_top},
                {"width", TimelineLayout::plot_width},
                {"bottom", layout.get_plot_bottom()},
                {"lane_height", lane_height},
                {"bin_width", fmt::format("{:.5f}", layout.get_bin_width())},
                {"level_height", static_cast<double>(lane_height) / TimelineLayout::level_count},
                {"ticks", Json::array()},
                {"lanes", Json::array()},
                {"incidents", Json::array()},
                {"omitted_incident_count", history.omitted_incident_count}};
  for (const double seconds : layout.compute_tick_times())
    timeline["ticks"].push_back(
        {{"x", format_coordinate(layout.get_x(seconds))}, {"seconds", fmt::format("{:g}", seconds)}});
  for (std::size_t lane_index = 0; lane_index < history.lanes.size(); ++lane_index) {
    const Lane& lane = history.lanes[lane_index];
    const double loss_x = layout.get_x(lane.loss_seconds.value_or(0));
    timeline["lanes"].push_back({{"label", lane.label},
                                 {"hosts", sanitize_text(lane.hosts)},
                                 {"top", layout.get_lane_top(lane_index)},
                                 {"center_y", layout.get_lane_top(lane_index) + lane_height / 2},
                                 {"is_lost", lane.loss_seconds.has_value()},
                                 {"loss_x", format_coordinate(loss_x)},
                                 {"loss_width", format_coordinate(layout.get_x(history.wall_seconds) - loss_x)},
                                 {"shapes", make_shapes_data(history, layout, lane_index)}});
  }
  for (const Incident& incident : history.incidents) {
    timeline["incidents"].push_back({{"is_recovery", incident.kind == Incident::Kind::recovery},
                                     {"is_rank_loss", incident.kind == Incident::Kind::rank_loss},
                                     {"time", format_seconds(incident.seconds)},
                                     {"title", sanitize_text(incident.message)},
                                     {"message", sanitize_text(incident.message, 400)},
                                     {"x", format_coordinate(layout.get_x(incident.seconds))},
                                     {"lane_center_y", layout.get_lane_top(incident.lane_index) + lane_height / 2}});
  }
  return timeline;
}

Json make_point_data(LineageLayout::Point point) { return {{"x", point.x}, {"y", point.y}}; }

Json make_lineage_data(const History& history) {
  const LineageLayout layout = compute_lineage_layout(history);
  // The figure shrinks to `min_width` to fit the window, and scrolls in a narrower one.
  Json lineage{{"width", layout.width},
               {"min_width", layout.width * 2 / 3},
               {"height", layout.height},
               {"box_width", layout.box_width},
               {"box_height", LineageLayout::box_height},
               {"boxes", Json::array()},
               {"curved_edges", Json::array()},
               {"routed_edges", Json::array()}};
  for (const LineageLayout::Box& box : layout.boxes) {
    const Operation& operation = history.operations[box.operation_index];
    lineage["boxes"].push_back({{"top_left", make_point_data(box.top_left)},
                                {"title", format_title(operation)},
                                {"name", sanitize_text(operation.name, LineageLayout::max_label_characters)},
                                {"call_site", sanitize_text(operation.call_site, LineageLayout::max_label_characters)},
                                {"partitions", format_count(operation.partition_count, "part")},
                                {"is_cached", operation.is_cached},
                                {"writes_shuffle", operation.writes_shuffle},
                                {"is_rebuilt", operation.is_rebuilt},
                                {"has_failed", operation.has_failed}});
  }
  for (const LineageLayout::CurvedEdge& edge : layout.curved_edges) {
    lineage["curved_edges"].push_back({{"start", make_point_data(edge.start)},
                                       {"first_control_x", edge.first_control_x},
                                       {"second_control_x", edge.second_control_x},
                                       {"end", make_point_data(edge.end)}});
  }
  for (const LineageLayout::RoutedEdge& edge : layout.routed_edges) {
    lineage["routed_edges"].push_back({{"start", make_point_data(edge.start)},
                                       {"descent_x", edge.descent_x},
                                       {"track_y", edge.track_y},
                                       {"ascent_x", edge.ascent_x},
                                       {"end", make_point_data(edge.end)},
                                       {"is_back_edge", edge.is_back_edge}});
  }
  return lineage;
}

}  // namespace

std::string render_page(const History& history) {
  const Json data{{"title", sanitize_text(history.command, 80)}, {"command", sanitize_text(history.command, 400)},
                  {"exit_status", history.exit_status},          {"cluster_description", history.cluster_description},
                  {"error", sanitize_text(history.error, 4000)}, {"version", std::string(version())},
                  {"totals", make_totals_data(history)},         {"timeline", make_timeline_data(history)},
                  {"lineage", make_lineage_data(history)},       {"stages", make_stages_data(history)}};
  inja::Environment environment;
  environment.set_html_autoescape(true);
  environment.set_trim_blocks(true);
  environment.set_lstrip_blocks(true);
  return environment.render(std::string_view(reinterpret_cast<const char*>(report_template), sizeof report_template),
                            data);
}

}  // namespace rekindle::monitor
