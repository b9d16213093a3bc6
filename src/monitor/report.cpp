#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "common/atomic_file.hpp"
#include "common/clock.hpp"
#include "common/posix.hpp"
#include "monitor/monitors.hpp"
#include "monitor/page.hpp"
#include "monitor/recorder.hpp"

namespace rekindle::monitor {
namespace {

namespace fs = std::filesystem;

class ReportWriter final : public detail::Observer {
 public:
  ReportWriter(const Context& context, detail::Driver& driver)
      : path_(fs::absolute(context.options().report)), recorder_(context, driver, get_steady_seconds()) {
    // The file is replaced, so if the option's value is omitted, the next argument must not be overwritten.
    if (path_.extension() != ".html" && path_.extension() != ".htm")
      throw InputError(
          fmt::format("--report takes a file whose name ends in .html, not '{}'", context.options().report));
    std::error_code ignored;
    if (fs::is_directory(path_, ignored))
      throw InputError(detail::format_system_error("write the report", path_, EISDIR));
    if (::access((path_.parent_path() / ".").c_str(), W_OK) != 0)
      throw InputError(detail::format_system_error("write the report", path_));
  }

 private:
  void on_event(const detail::Event& event, double now) override { recorder_.on_event(event, now); }

  void on_end(int exit_status, const std::string& error) override {
    const std::string page = render_page(recorder_.finish_history(exit_status, error, get_steady_seconds()));
    if (const std::error_code write_error = detail::write_file_atomically(path_, page))
      throw Error(detail::format_system_error("write the report", path_, write_error.value()));
  }

  fs::path path_;
  Recorder recorder_;
};

}  // namespace

std::unique_ptr<detail::Observer> make_report(const Context& context, detail::Driver& driver) {
  return std::make_unique<ReportWriter>(context, driver);
}

}  // namespace rekindle::monitor
