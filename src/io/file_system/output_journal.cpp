#include "io/file_system/output_journal.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <set>

#include <rekindle/error.hpp>

#include "common/atomic_file.hpp"
#include "common/input_log.hpp"
#include "common/posix.hpp"
#include "common/watchdog.hpp"

namespace rekindle::detail::output_journal {
namespace {

namespace fs = std::filesystem;

const char* get_journal_path() { return std::getenv("REKINDLE_OUTPUT_JOURNAL"); }

/// A journal is a list of "staged PATH" and "published INODE MODIFIED PATH", each terminated by a NUL byte.
std::set<std::string> read_records(const std::string& path) {
  std::set<std::string> records;
  std::ifstream file(path);
  for (std::string record; std::getline(file, record, '\0');) records.insert(record);
  return records;
}

void append_record(const std::string& path, const std::string& record) {
  std::ofstream file(path, std::ios::app);
  file << record << '\0';
  file.close();
  if (!file) throw Error(format_system_error("write", path));
}

/// Several driver threads may save concurrently.
std::mutex journal_mutex;
std::string durable_path;
std::set<std::string> durable_records;

std::set<std::string>& get_earlier_records() {
  static std::set<std::string> records = read_records(get_journal_path());
  return records;
}

void append_to_journal(const std::string& record) {
  get_earlier_records();  // loads them before this attempt appends any
  append_record(get_journal_path(), record);
}

/// Renaming changes neither the inode nor the modification time. Empty if `path` is absent.
std::string make_publication_record(const std::string& path, const std::string& target) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0) return {};
  return fmt::format("published {} {}.{:09} {}", status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                     fs::absolute(target).string());
}

bool have_equal_bytes(const fs::path& first, const fs::path& second) {
  if (fs::is_directory(first) != fs::is_directory(second)) return false;
  if (fs::is_directory(first)) {
    const auto is_in_second = [&](const fs::path& path) { return have_equal_bytes(path, second / path.filename()); };
    return std::ranges::distance(fs::directory_iterator(first)) ==
               std::ranges::distance(fs::directory_iterator(second)) &&
           std::ranges::all_of(fs::directory_iterator(first), is_in_second);
  }
  std::ifstream first_file(first);
  std::ifstream second_file(second);
  std::string first_block(1 << 20, 0);
  std::string second_block = first_block;
  while (first_file && second_file) {
    first_file.read(first_block.data(), std::ssize(first_block));
    second_file.read(second_block.data(), std::ssize(second_block));
    if (first_file.gcount() != second_file.gcount() || first_block != second_block) return false;
  }
  return first_file.eof() && second_file.eof();
}

/// Returns whether it has removed `target`.
bool remove_earlier_output(const std::string& target) {
  if (get_journal_path() == nullptr) return false;
  const std::string record = make_publication_record(target, target);
  if (record.empty() || get_earlier_records().erase(record) == 0) return false;
  // The rename ensures that a partly removed output is never visible as `target`.
  const fs::path old_path = fs::absolute(target).parent_path() / make_unique_name(".rekindle-old-");
  record_staging_path(old_path);
  fs::rename(target, old_path);
  fs::remove_all(old_path);
  return true;
}

}  // namespace

void set_durable_path(std::string path) {
  const std::lock_guard lock(journal_mutex);
  durable_records = read_records(path);
  durable_path = std::move(path);
}

void record_staging_path(const std::string& path) {
  watchdog::remove_at_exit(fs::absolute(path));
  if (get_journal_path() != nullptr) append_to_journal("staged " + fs::absolute(path).string());
}

bool reclaim_target(const std::string& target) {
  const std::lock_guard lock(journal_mutex);
  if (durable_records.contains(make_publication_record(target, target))) return true;
  remove_earlier_output(target);
  return false;
}

bool begin_publishing(const std::string& staging_path, const std::string& target, bool overwrite) {
  if (auto* listener = input_listener.load()) listener->on_output(fs::absolute(target));
  const std::lock_guard lock(journal_mutex);
  if (durable_records.contains(make_publication_record(target, target))) {
    if (have_equal_bytes(staging_path, target)) return false;
    if (!overwrite && !remove_earlier_output(target)) {
      throw InputError(target +
                       " already exists: an earlier run with this --checkpoint-dir saved other content there; "
                       "remove it or choose another name");
    }
  }
  const std::string record = make_publication_record(staging_path, target);
  if (get_journal_path() != nullptr) append_to_journal(record);
  if (!durable_path.empty()) {
    fs::create_directories(fs::path(durable_path).parent_path());
    append_record(durable_path, record);
    durable_records.insert(record);
  }
  return true;
}

}  // namespace rekindle::detail::output_journal
