#pragma once

#include <cstddef>
#include <string>
#include <vector>

// The layout of a saved directory: part-00000 and so on, an empty _SUCCESS, and a hidden count of the parts.
namespace rekindle::detail {

inline constexpr const char* success_marker_name = "_SUCCESS";

/// The number is zero-padded, so that the names sort in partition order.
std::string make_part_name(std::size_t partition, std::size_t partition_count);

/// Writes the part count and the success marker to `directory`. Returns their paths, for `sync_deferred_files`.
std::vector<std::string> mark_complete(const std::string& directory, std::size_t partition_count);

/// Throws `InputError` if `directory`, whose visible entries are the sorted `names`, lacks one of its parts.
void check_no_part_missing(const std::string& directory, const std::vector<std::string>& names);

}  // namespace rekindle::detail
