#pragma once

#include <rekindle/detail/execution/node.hpp>

/// Identifies the library's operators that run no user code, and so are pure without a declaration. An operator that
/// is not listed counts as user code. Comparators, partitioners and the members of a record type do not.
namespace rekindle::detail {

/// Whether `spec` is a source or a transformation that runs no user code.
bool is_builtin_transformation(const NodeSpec& spec);
/// Whether the action called `name` runs no user code on the workers.
bool is_builtin_action(std::string_view name);

}  // namespace rekindle::detail
