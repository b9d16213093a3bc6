#pragma once

#include <cstdint>
#include <string_view>

/// Environment variables with which tests exercise rare code paths. docs/architecture.md lists them. An invalid value
/// causes an `InputError`.
namespace rekindle::testing {

/// The value of REKINDLE_TEST_<name>, or `default_value` if it is not set.
std::uint64_t get_setting(std::string_view name, std::uint64_t default_value);

/// Reads the faults for `rank` from REKINDLE_TEST_FAULTS, a comma-separated list of STEP:RANK[:NTH[:stop]].
void arm_faults(int rank);
/// Raises SIGKILL, or SIGSTOP, if a fault is armed for `step` and this is its NTH occurrence on this rank.
void reach_fault_point(std::string_view step);

}  // namespace rekindle::testing
