#include "protocol/current_failure.hpp"

#include <rekindle/error.hpp>

namespace rekindle::detail {

Failure describe_current_exception() {
  try {
    throw;
  } catch (const InputError& error) {
    return {.message = error.what(), .is_input_error = true};
  } catch (const std::bad_alloc&) {
    return {"out of memory"};
  } catch (const std::exception& error) {
    return {error.what()};
  } catch (...) {
    return {"an exception that is not a std::exception"};
  }
}

}  // namespace rekindle::detail
