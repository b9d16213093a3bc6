#include "common/testing.hpp"

#include <fmt/format.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <list>
#include <rekindle/error.hpp>
#include <rekindle/parse_number.hpp>
#include <sstream>
#include <string>
#include <vector>

namespace rekindle::testing {
namespace {

struct Fault {
  std::string step;
  std::atomic<long> remaining_count;
  int signal;
};
std::list<Fault> armed_faults;

std::vector<std::string> split_text(const std::string& text, char separator) {
  std::vector<std::string> fields;
  std::istringstream stream(text);
  for (std::string field; std::getline(stream, field, separator);) fields.push_back(field);
  return fields;
}

}  // namespace

std::uint64_t get_setting(std::string_view name, std::uint64_t default_value) {
  const std::string variable = "REKINDLE_TEST_" + std::string(name);
  const char* const text = std::getenv(variable.c_str());
  if (text == nullptr) return default_value;
  if (const auto value = parse_number<std::uint64_t>(text)) return *value;
  throw InputError(fmt::format("invalid value '{}' for {}: expected a non-negative integer", text, variable));
}

void arm_faults(int rank) {
  const char* const text = std::getenv("REKINDLE_TEST_FAULTS");
  for (const std::string& fault : split_text(text != nullptr ? text : "", ',')) {
    const auto fields = split_text(fault, ':');
    const auto fault_rank = parse_number<int>(fields.size() > 1 ? fields[1] : "");
    const auto occurrence = parse_number<long>(fields.size() > 2 ? fields[2] : "1");
    if (!fault_rank || !occurrence) {
      throw InputError(
          fmt::format("invalid fault '{}' in REKINDLE_TEST_FAULTS: expected STEP:RANK[:NTH[:stop]]", fault));
    }
    if (fault_rank == rank) armed_faults.emplace_back(fields[0], *occurrence, fields.size() > 3 ? SIGSTOP : SIGKILL);
  }
}

void reach_fault_point(std::string_view step) {
  for (Fault& fault : armed_faults) {
    if (fault.step == step && --fault.remaining_count == 0) std::raise(fault.signal);
  }
}

}  // namespace rekindle::testing
