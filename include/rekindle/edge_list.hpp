#pragma once

#include <rekindle/edge_list_options.hpp>
#include <rekindle/rdd.hpp>
#include <string>

namespace rekindle {

/// Like `Context::edge_list`, with options for files whose layout cannot be detected.
Rdd<Edge> read_edge_list(const Context& ctx, const std::string& path, const EdgeListOptions& options = {},
                         CallSite site = {});

}  // namespace rekindle
