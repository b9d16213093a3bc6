#pragma once

#include <rekindle/options.hpp>
#include <string_view>

/// Writes records to standard error as "rekindle: TIME rank RANK LEVEL: MESSAGE". All functions are thread-safe.
namespace rekindle::log {

void set_rank(int rank);
/// Records below `level` are discarded.
void set_level(LogLevel level);
/// While set, each record first erases the terminal's current line, on which a progress bar is drawn.
void set_progress_bar_visible(bool is_visible);

void debug(std::string_view message);
void info(std::string_view message);
void warning(std::string_view message);
void error(std::string_view message);

}  // namespace rekindle::log
