#pragma once

#include <vector>

#include <rekindle/edge_list_options.hpp>

#include "io/edge_list/edge_reader.hpp"

namespace rekindle::detail {

/// Inspects the start of the file. If it is ambiguous, throws an `InputError` that names the option to set.
EdgeFormat detect_edge_format(const InputFile& file, const EdgeListOptions& options);

/// The splits of each partition, as from `plan_text_partitions`.
std::vector<std::vector<EdgeSplit>> plan_edge_list(const std::vector<InputFile>& files, const EdgeListOptions& options);

}  // namespace rekindle::detail
