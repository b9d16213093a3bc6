#pragma once

#include <array>
#include <string>

#include "transport/mpi/mpi.hpp"

namespace rekindle::detail {

/// Whether the error `code` is ULFM's report of a dead rank, as opposed to a failure of MPI itself.
inline bool is_process_failure([[maybe_unused]] int code) {
#if defined(REKINDLE_HAS_ULFM)
  int error_class = MPI_ERR_UNKNOWN;
  MPI_Error_class(code, &error_class);
  return error_class == MPIX_ERR_PROC_FAILED || error_class == MPIX_ERR_PROC_FAILED_PENDING ||
         error_class == MPIX_ERR_REVOKED;
#else
  return false;
#endif
}

/// "OPERATION failed: " and MPI's own text for `code`.
inline std::string format_mpi_error(const std::string& operation, int code) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  const bool is_known = MPI_Error_string(code, text.data(), &length) == MPI_SUCCESS;
  return operation + " failed: " + (is_known ? text.data() : "error code " + std::to_string(code));
}

/// Throws `RankDeathError` if `code` reports a dead rank, and `Error` for any other failure.
void check_startup_call(const char* operation, int code);

}  // namespace rekindle::detail
