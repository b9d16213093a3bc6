#include "driver/builtin_operators.hpp"

#include <algorithm>
#include <array>

namespace rekindle::detail {
namespace {

// clang-format off
constexpr auto source_names = std::to_array<std::string_view>({
    "binary_files", "binary_records", "checkpoint", "edge_list", "object_file", "range", "read_hdf5",
    "read_matrix_market", "read_table", "text_file", "whole_text_files"});

constexpr auto transformation_names = std::to_array<std::string_view>({
    "cartesian", "coalesce", "cogroup", "count_approx_distinct_by_key", "count_by_value", "distinct",
    "full_outer_join", "glom", "group_by_key", "group_with", "intersection", "join", "keys", "left_outer_join",
    "parallelize", "partition_by", "preserves_partitioning", "random_split", "repartition",
    "repartition_and_sort_within_partitions", "right_outer_join", "sample", "sample_by_key", "sample_by_key_exact",
    "skew_join", "left_outer_skew_join", "sliding", "sort", "sort_by_key",
    "subtract", "subtract_by_key", "union", "values", "zip", "zip_with_index",
    "zip_with_unique_id"});

constexpr auto action_names = std::to_array<std::string_view>({
    "checkpoint", "collect", "collect_as_map", "count", "count rows", "count_approx_distinct", "exact_sum",
    "histogram", "lookup", "max", "min", "sample keys", "sample_by_key_exact", "save_as_hdf5", "save_as_object_file",
    "save_as_text_file", "sliding", "stats", "sum", "take", "take_ordered", "take_sample", "to_local_iterator", "top",
    "verify checkpoint", "zip_with_index"});
// clang-format on

}  // namespace

bool is_builtin_transformation(const NodeSpec& spec) {
  if (spec.kind == NodeKind::partial_results) return is_builtin_action(spec.name);
  if (spec.kind != NodeKind::pipelined && spec.kind != NodeKind::map_output) return true;
  // The user chooses the names in `Context::source` and in `custom_rdd`, which alone has a listed mapping.
  const std::string_view name = spec.name;
  if (spec.inputs.empty()) return spec.trusted && std::ranges::contains(source_names, name);
  return spec.inputs[0].mapping.rule != Mapping::listed && std::ranges::contains(transformation_names, name);
}

bool is_builtin_action(std::string_view name) { return std::ranges::contains(action_names, name); }

}  // namespace rekindle::detail
