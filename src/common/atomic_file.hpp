#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

/// Temporary names, and the renames that make a file or directory appear complete or not at all.
/// This depends on the standard library alone, because the launcher and the watchdog compile it too.
namespace rekindle::detail {

/// `prefix` and 16 random hexadecimal digits.
std::string make_unique_name(std::string_view prefix);

/// Renames a file or directory, or fails with `std::errc::file_exists` if `target` exists.
[[nodiscard]] std::error_code rename_without_replacing(const std::filesystem::path& source,
                                                       const std::filesystem::path& target);

/// Replaces the file at `path` with `content`. After a failure `path` is unchanged and no temporary file remains.
[[nodiscard]] std::error_code write_file_atomically(const std::filesystem::path& path, std::string_view content);

/// Removes a staging file or directory, if it exists, even while tasks still create files in it.
void remove_staging_path(const std::filesystem::path& path);

}  // namespace rekindle::detail
