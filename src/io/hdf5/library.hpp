#pragma once

#include <hdf5.h>

#include <mutex>
#include <string>
#include <string_view>
#include <utility>

namespace rekindle::hdf5 {

/// Must be locked during every use of the HDF5 library, which most sites build without thread safety. May be nested.
/// While it is locked the library prints no errors.
class LibraryLock {
 public:
  LibraryLock();
  ~LibraryLock();
  LibraryLock(const LibraryLock&) = delete;
  LibraryLock& operator=(const LibraryLock&) = delete;

 private:
  std::lock_guard<std::recursive_mutex> guard_;
  H5E_auto2_t printer_ = nullptr;
  void* printer_data_ = nullptr;
};

/// The library's innermost reason for the failure of the last call.
std::string get_last_error();

/// Throws `InputError` with `subject` and the library's reason.
[[noreturn]] void throw_library_error(std::string_view subject);

template <class Status>
Status check_status(Status status, std::string_view subject = "HDF5") {
  if (status < 0) throw_library_error(subject);
  return status;
}

/// Owns an identifier of any kind.
class OwnedId {
 public:
  OwnedId() = default;
  explicit OwnedId(hid_t id, std::string_view subject = "HDF5") : id_(check_status(id, subject)) {}
  OwnedId(OwnedId&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  OwnedId& operator=(OwnedId&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~OwnedId();

  operator hid_t() const { return id_; }
  /// Closes now and reports a failure, which the destructor cannot.
  void close(std::string_view subject);

 private:
  hid_t id_ = H5I_INVALID_HID;
};

/// File access that takes no `flock`, which many cluster file systems do not support.
OwnedId make_lockless_access();

}  // namespace rekindle::hdf5
