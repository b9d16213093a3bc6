#include "common/log.hpp"

#include <fmt/format.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <utility>

namespace rekindle::log {
namespace {

/// Never destroyed, because the heartbeat thread and stuck tasks may log during exit.
spdlog::logger& get_logger() {
  static spdlog::logger* const logger = [] {
    auto* created = new spdlog::logger("rekindle", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    created->set_pattern("%n: %T.%e %l: %v");
    return created;
  }();
  return *logger;
}

std::atomic<bool> is_progress_bar_visible = false;

void write_record(spdlog::level::level_enum level, std::string_view message) {
  // The control sequence goes through standard error too, so that a launcher forwards it before the record.
  if (is_progress_bar_visible && get_logger().should_log(level)) std::fputs("\r\033[K", stderr);
  get_logger().log(level, message);
}

}  // namespace

void set_rank(int rank) { get_logger().set_pattern(fmt::format("%n: %T.%e rank {} %l: %v", rank)); }

void set_level(LogLevel level) {
  constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  get_logger().set_level(levels.at(std::to_underlying(level)));
}

void set_progress_bar_visible(bool is_visible) { is_progress_bar_visible = is_visible; }

void debug(std::string_view message) { write_record(spdlog::level::debug, message); }
void info(std::string_view message) { write_record(spdlog::level::info, message); }
void warning(std::string_view message) { write_record(spdlog::level::warn, message); }
void error(std::string_view message) { write_record(spdlog::level::err, message); }

}  // namespace rekindle::log
