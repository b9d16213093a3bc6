#include <fmt/format.h>

#include <filesystem>

#include "common/log.hpp"
#include "driver/driver.hpp"
#include "monitor/format.hpp"
#include "monitor/monitors.hpp"
#include "monitor/parallelism_check.hpp"
#include "monitor/recovery_tracker.hpp"
#include "monitor/terminal.hpp"

namespace rekindle::monitor {
namespace {

using namespace detail;

constexpr double first_bar_delay_seconds = 0.25;
constexpr double redraw_interval_seconds = 0.1;
/// The bar of a stage that took at least this long is not erased.
constexpr double persistent_bar_seconds = 1;
/// The interval between progress records is a quarter of the elapsed time, clamped to these limits.
constexpr double min_log_interval_seconds = 5;
constexpr double max_log_interval_seconds = 600;

/// A stage or an exchange. Its name is looked up only when it is displayed, so short jobs have no such overhead.
struct Activity {
  NodeId node = 0;
  std::size_t partition_count = 0;  ///< 0 for an exchange
  double start_seconds = 0;
  std::size_t finished_partition_count = 0;
  /// The latest count that includes running tasks.
  std::size_t computed_partition_count = 0;
  bool is_rebuilding = false;

  std::size_t count_done() const { return std::max(finished_partition_count, computed_partition_count); }
  std::string get_name(Nodes& nodes) const {
    if (node == 0) return "copying partitions";
    const DriverNode& driver_node = nodes.at(node);
    const char* const prefix = is_rebuilding ? "rebuilding " : partition_count == 0 ? "shuffle for " : "";
    return fmt::format("{}{} at {}:{}", prefix, driver_node.name,
                       std::filesystem::path(driver_node.site.file).filename().string(), driver_node.site.line);
  }
};

/// Tracks the stage and the exchange of the running job.
class ProgressObserver : public Observer {
 public:
  ProgressObserver(const Cluster& cluster, Driver& driver)
      : nodes_(driver.nodes()), parallelism_check_(cluster, driver) {}

 protected:
  void track_event(const Event& event, double now) {
    if (const auto notice = parallelism_check_.on_event(event, now)) log::warning(*notice);
    if (const auto* task = std::get_if<event::TaskFinished>(&event)) {
      if (!stage_) return;
      stage_->finished_partition_count += task->report.range.size();
      stage_->is_rebuilding |= task->rebuilt;
    } else if (const auto* progress = std::get_if<event::StageProgressed>(&event)) {
      stage_->computed_partition_count = progress->computed_partition_count;
    } else if (const auto* stage = std::get_if<event::StageStarted>(&event)) {
      stage_ = Activity{stage->node_id, stage->partition_count, now};
    } else if (std::holds_alternative<event::StageEnded>(event)) {
      stage_.reset();
    } else if (const auto* exchange = std::get_if<event::ExchangeStarted>(&event)) {
      exchange_ = Activity{exchange->node_id, 0, now};
    } else if (std::holds_alternative<event::ExchangeEnded>(event)) {
      exchange_.reset();
    } else if (std::holds_alternative<event::JobStarted>(event)) {
      job_start_seconds_ = now;
    }
  }

  const std::optional<Activity>& get_current_activity() const { return stage_ ? stage_ : exchange_; }

  Nodes& nodes_;
  ParallelismCheck parallelism_check_;
  std::optional<Activity> stage_;
  std::optional<Activity> exchange_;
  double job_start_seconds_ = 0;
};

class ProgressBars final : public ProgressObserver {
 public:
  ProgressBars(const Cluster& cluster, Driver& driver, std::unique_ptr<Terminal> terminal)
      : ProgressObserver(cluster, driver), terminal_(std::move(terminal)) {}

 private:
  /// Whether a log record may follow the observers' call for `event`.
  static bool precedes_log_record(const Event& event) {
    return std::holds_alternative<event::JobEnded>(event) || std::holds_alternative<event::WorkerLost>(event) ||
           std::holds_alternative<event::JobBlocked>(event);
  }

  void on_event(const Event& event, double now) override {
    if (precedes_log_record(event)) {
      erase_bar_for_log_record(now);
    } else if (terminal_->is_line_visible() && std::holds_alternative<event::StageEnded>(event) &&
               stage_->finished_partition_count == stage_->partition_count &&
               now - stage_->start_seconds >= persistent_bar_seconds) {
      draw_bar(*stage_, now);
      terminal_->finish_line();
    }
    track_event(event, now);
  }

  void on_tick(double now) override {
    if (const auto notice = parallelism_check_.on_tick(now)) {
      erase_bar_for_log_record(now);
      log::warning(*notice);
    }
    if (now < std::max(next_draw_seconds_, job_start_seconds_ + first_bar_delay_seconds) || !get_current_activity())
      return;
    next_draw_seconds_ = now + redraw_interval_seconds;
    draw_bar(*get_current_activity(), now);
  }

  void on_end(int, const std::string&) override { terminal_->erase_line(); }

  void erase_bar_for_log_record(double now) {
    terminal_->erase_line();
    next_draw_seconds_ = now + redraw_interval_seconds;  // the launcher forwards the record asynchronously
  }

  void draw_bar(const Activity& activity, double now) {
    const std::size_t column_count = terminal_->get_column_count();
    const std::size_t width = std::clamp<std::size_t>(column_count / 4, 5, 30);
    const bool is_exchange = activity.partition_count == 0;
    const std::size_t filled_width = is_exchange ? 0 : width * activity.count_done() / activity.partition_count;
    const std::string line =
        fmt::format("[{:<{}}] {:>11} {:6.1f} s  {}", std::string(filled_width, '=') + (filled_width < width ? ">" : ""),
                    width, is_exchange ? "" : fmt::format("{}/{}", activity.count_done(), activity.partition_count),
                    now - activity.start_seconds, activity.get_name(nodes_));
    terminal_->draw_line(sanitize_text(line, std::max<std::size_t>(column_count, 10) - 3));
  }

  std::unique_ptr<Terminal> terminal_;
  double next_draw_seconds_ = 0;
};

/// Counts only the time inside jobs, so that an interactive program logs nothing while it waits for input.
class ProgressLogger final : public ProgressObserver {
 public:
  using ProgressObserver::ProgressObserver;

 private:
  void on_event(const Event& event, double now) override {
    track_event(event, now);
    if (std::holds_alternative<event::StageEnded>(event)) {
      ++stage_count_;
    } else if (std::holds_alternative<event::StageStarted>(event)) {
      on_tick(now);  // short jobs have no ticks
    } else if (std::holds_alternative<event::JobEnded>(event)) {
      earlier_jobs_seconds_ += now - job_start_seconds_;
    }
  }

  void on_tick(double now) override {
    if (const auto notice = parallelism_check_.on_tick(now)) log::warning(*notice);
    const double elapsed_seconds = earlier_jobs_seconds_ + now - job_start_seconds_;
    if (elapsed_seconds < next_log_seconds_ || !get_current_activity()) return;
    next_log_seconds_ =
        elapsed_seconds + std::clamp(elapsed_seconds / 4, min_log_interval_seconds, max_log_interval_seconds);
    const Activity& activity = *get_current_activity();
    std::string message = fmt::format("after {} and {}: {}", format_seconds(elapsed_seconds),
                                      format_count(stage_count_, "stage"), sanitize_text(activity.get_name(nodes_)));
    if (activity.partition_count > 0)
      message += fmt::format(", {} of {} done", activity.count_done(), format_count(activity.partition_count, "task"));
    log::info(message);
  }

  std::uint64_t stage_count_ = 0;
  double earlier_jobs_seconds_ = 0;
  double next_log_seconds_ = min_log_interval_seconds;
};

class RecoveryLogger final : public Observer {
  void on_event(const Event& event, double now) override {
    const auto message = tracker_.on_event(event, now);
    if (!message) return;
    if (std::holds_alternative<event::WorkerLost>(event)) {
      log::warning(*message);
    } else {
      log::info(*message);
    }
  }

  RecoveryTracker tracker_;
};

}  // namespace

std::unique_ptr<Observer> make_progress_display(const Cluster& cluster, Driver& driver) {
  if (auto terminal = Terminal::open_for_stderr(!cluster.mpi_version.empty()))
    return std::make_unique<ProgressBars>(cluster, driver, std::move(terminal));
  return std::make_unique<ProgressLogger>(cluster, driver);
}

std::unique_ptr<Observer> make_recovery_logger() { return std::make_unique<RecoveryLogger>(); }

}  // namespace rekindle::monitor
