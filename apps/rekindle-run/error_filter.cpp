#include "error_filter.hpp"

#include <algorithm>
#include <array>
#include <cstdio>

namespace rekindle::launcher {
namespace {

/// Error 75 is MPI_ERR_PROC_FAILED, and errno 3 is ESRCH.
constexpr const char* suppressed_pattern =
    "NBC_Progress: an error 75 was found during schedule [^ ]+ at row-offset [0-9]+ - aborting the schedule\n"
    "|^\\[warn] Epoll [A-Z]+\\([0-9]+\\) on fd .*: Bad file descriptor\n"
    "|^\\[[^ ]+] pmix_ptl_base: send_msg: write failed: (Connection reset by peer|Broken pipe).*\n"
    "|^\\[[^ ]+] Read -1, expected [0-9]+, errno = 3\n";

}  // namespace

ErrorFilter::ErrorFilter() { ::regcomp(&suppressed_regex_, suppressed_pattern, REG_EXTENDED | REG_NEWLINE); }

ErrorFilter::~ErrorFilter() { ::regfree(&suppressed_regex_); }

std::string ErrorFilter::filter_text(const std::string& text) {
  std::string filtered;
  for (std::size_t start = 0; start < text.size();) {
    const std::string line = text.substr(start, std::min(text.find('\n', start), text.size()) - start + 1);
    start += line.size();
    regmatch_t match{};
    if (::regexec(&suppressed_regex_, line.c_str(), 1, &match, 0) == 0) {
      filtered += line.substr(0, match.rm_so);
      // The NBC_Progress message is followed by an empty line, possibly after another rank's output.
      if (line[match.rm_so] == 'N') ++expected_empty_line_count_;
    } else if (line == "\n" && expected_empty_line_count_ > 0) {
      --expected_empty_line_count_;
    } else {
      filtered += line;
    }
  }
  // A NUL follows each of mpirun's own messages, and makes grep treat a log as binary.
  std::erase(filtered, '\0');
  return filtered;
}

void ErrorFilter::forward_text() {
  std::array<char, 65536> buffer;
  const auto byte_count = ::read(source_.get(), buffer.data(), buffer.size());
  if (byte_count <= 0) {
    set_source(FileDescriptor());
    return;
  }
  const std::string text = filter_text({buffer.data(), static_cast<std::size_t>(byte_count)});
  std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace rekindle::launcher
