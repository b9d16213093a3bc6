#include "staged_output.hpp"

#include <filesystem>

#include "common/atomic_file.hpp"
#include "common/watchdog_protocol.hpp"
#include "posix.hpp"

namespace rekindle::launcher {

void remove_staged_output(const std::string& journal) {
  using detail::watchdog::staged_record_prefix;
  for (const auto& record : read_records(journal, '\0')) {
    if (!record.starts_with(staged_record_prefix)) continue;
    const std::filesystem::path path = record.substr(staged_record_prefix.size());
    // A truncated record could name a parent directory.
    if (path.filename().native().contains(".rekindle-")) detail::remove_staging_path(path);
  }
}

}  // namespace rekindle::launcher
