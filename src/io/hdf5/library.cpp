#include "io/hdf5/library.hpp"

#include <rekindle/error.hpp>

#include "io/hdf5/environment_overlay.hpp"

namespace rekindle::hdf5 {
namespace {

std::recursive_mutex library_mutex;

/// libnetcdf has no parameter that disables file locks, and HDF5 reads this variable once, when it first handles files.
void initialize_library() {
  static EnvironmentOverlay environment({"HDF5_USE_FILE_LOCKING=FALSE"});
  environment.run_function([] { H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE); });
}

}  // namespace

LibraryLock::LibraryLock() : guard_(library_mutex) {
  static std::once_flag is_initialized;
  std::call_once(is_initialized, initialize_library);
  H5Eget_auto2(H5E_DEFAULT, &printer_, &printer_data_);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

LibraryLock::~LibraryLock() { H5Eset_auto2(H5E_DEFAULT, printer_, printer_data_); }

std::string get_last_error() {
  std::string reason = "the HDF5 library reported no cause";
  const auto store_innermost_error = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, store_innermost_error, &reason);
  return reason;
}

void throw_library_error(std::string_view subject) { throw InputError(std::string(subject) + ": " + get_last_error()); }

OwnedId::~OwnedId() {
  if (id_ < 0) return;
  const LibraryLock lock;
  H5Idec_ref(id_);
}

void OwnedId::close(std::string_view subject) {
  check_status(H5Idec_ref(std::exchange(id_, H5I_INVALID_HID)), subject);
}

OwnedId make_lockless_access() {
  OwnedId access(H5Pcreate(H5P_FILE_ACCESS));
  check_status(H5Pset_file_locking(access, false, true));
  return access;
}

}  // namespace rekindle::hdf5
