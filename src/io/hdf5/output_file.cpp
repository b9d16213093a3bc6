#include "io/hdf5/output_file.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <memory>
#include <rekindle/error.hpp>
#include <rekindle/version.hpp>

#include "common/atomic_file.hpp"
#include "common/input_log.hpp"
#include "common/posix.hpp"
#include "io/file_system/output_journal.hpp"
#include "io/hdf5/attributes.hpp"
#include "io/hdf5/datatype.hpp"

namespace rekindle::hdf5 {
namespace {

namespace fs = std::filesystem;
using detail::format_system_error;

constexpr std::int64_t format_version = 1;

[[noreturn]] void reject_existing_target(const std::string& target) {
  throw InputError(target + " already exists; remove it, choose another name or set the overwrite option");
}

std::string resolve_writable_target(const std::string& name, bool overwrite) {
  if (!fs::path(name).has_filename()) throw InputError("'" + name + "' is not the name of a file");
  std::string target = fs::absolute(name);
  const bool may_exist = overwrite || detail::output_journal::reclaim_target(target);
  std::error_code ignored_error;  // Creating the staging directory reports it.
  const fs::file_status status = fs::symlink_status(target, ignored_error);
  if (fs::exists(status) && !fs::is_regular_file(status) && !fs::is_symlink(status)) {
    throw InputError(name + " exists and is not a regular file");
  }
  if (fs::exists(status) && !may_exist) reject_existing_target(name);
  return target;
}

std::string make_absolute_name(const std::string& name) { return (fs::path("/") / name).lexically_normal(); }

OwnedId make_output_access() {
  OwnedId access = make_lockless_access();
  // The 1.8 format is the oldest with attributes beyond 64 KiB.
  check_status(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18));
  return access;
}

/// Disables time stamps, so that equal results produce identical files.
OwnedId make_creation_list(hid_t property_class) {
  OwnedId creation(H5Pcreate(property_class));
  check_status(H5Pset_obj_track_times(creation, false));
  return creation;
}

void create_parents(hid_t file, const std::string& name) {
  for (std::size_t slash = name.find('/', 1); slash != std::string::npos; slash = name.find('/', slash + 1)) {
    const std::string group = name.substr(0, slash);
    if (check_status(H5Lexists(file, group.c_str(), H5P_DEFAULT), group) > 0) continue;
    OwnedId(H5Gcreate2(file, group.c_str(), H5P_DEFAULT, make_creation_list(H5P_GROUP_CREATE), H5P_DEFAULT), group)
        .close(group);
  }
}

/// Returns the file offset of the dataset's values.
haddr_t create_dataset(hid_t file, const std::string& name, const Layout& item, const std::vector<hsize_t>& shape) {
  create_parents(file, name);
  const OwnedId creation = make_creation_list(H5P_DATASET_CREATE);
  check_status(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
  check_status(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
  const OwnedId space(H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr), name);
  const OwnedId dataset(H5Dcreate2(file, name.c_str(), make_type(item), space, H5P_DEFAULT, creation, H5P_DEFAULT),
                        name);
  return H5Dget_offset(dataset);
}

/// Overwrites bytes of an existing file.
class InPlaceWriter {
 public:
  InPlaceWriter(const std::string& path, const std::string& target)
      : file_(std::fopen(path.c_str(), "r+be")), target_(target) {
    check_success(file_ != nullptr);
  }
  void seek(std::uint64_t offset) { check_success(::fseeko(file_.get(), static_cast<off_t>(offset), SEEK_SET) == 0); }
  void write(std::span<const std::byte> bytes) {
    check_success(std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
  }
  void sync() { check_success(::fdatasync(::fileno(file_.get())) == 0 || errno == EINVAL); }
  void close() { check_success(std::fclose(file_.release()) == 0); }

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };
  void check_success(bool success) const {
    if (!success) throw Error(format_system_error("write", target_));
  }

  std::unique_ptr<std::FILE, Close> file_;
  const std::string& target_;
};

}  // namespace

template <class Step>
void OutputFile::modify_file(Step step) {
  if (auto* listener = detail::input_listener.load(); listener != nullptr && detail::current_loop != creating_loop_)
    listener->on_unsaved_write(target_);
  const LibraryLock lock;
  const bool is_new = !fs::exists(path_);
  try {
    OwnedId file(is_new
                     ? H5Fcreate(path_.c_str(), H5F_ACC_EXCL, make_creation_list(H5P_FILE_CREATE), make_output_access())
                     : H5Fopen(path_.c_str(), H5F_ACC_RDWR, make_output_access()));
    step(file);
    file.close("HDF5");
  } catch (const InputError& error) {
    throw Error("cannot write " + target_ + ": " + error.what());
  }
}

OutputFile::OutputFile(const std::string& target, bool overwrite)
    : target_(resolve_writable_target(target, overwrite)),
      overwrite_(overwrite),
      staging_(target_ + ".parts"),  // never committed: only its hidden directory is used
      path_(get_staging_directory() + "/result.h5") {
  set_attribute("/", "rekindle_format_version", format_version);
  set_attribute("/", "rekindle_version", version());
}

void OutputFile::check_usable() const {
  if (state_ == State::committed) throw Error(target_ + " is already committed");
  if (state_ == State::failed) throw Error(target_ + " cannot be completed, as an earlier write to it failed");
}

void OutputFile::check_name(const std::string& name) const {
  check_usable();
  const std::string requested = make_absolute_name(name);
  if (requested.ends_with('/')) throw InputError(target_ + ": '" + name + "' is not the name of a dataset");
  for (const std::string& existing : datasets_) {
    if (existing == requested || existing.starts_with(requested + '/') || requested.starts_with(existing + '/')) {
      throw InputError(
          fmt::format("{} cannot hold {}, as it already has the dataset {}", target_, requested, existing));
    }
  }
}

void OutputFile::add_dataset(const std::string& name, Layout item, std::vector<std::uint64_t> shape,
                             const std::function<void(const Append&)>& produce) {
  check_name(name);
  shape.insert(shape.end(), item.shape.begin(), item.shape.end());
  item.shape.clear();
  std::uint64_t remaining_bytes = compute_product(shape) * item.item_bytes;

  state_ = State::failed;
  haddr_t offset = 0;
  modify_file(
      [&](hid_t file) { offset = create_dataset(file, make_absolute_name(name), item, {shape.begin(), shape.end()}); });
  InPlaceWriter writer(path_, target_);
  if (remaining_bytes > 0) writer.seek(offset);
  produce([&](std::span<const std::byte> bytes) {
    if (bytes.size() > remaining_bytes)
      throw Error(fmt::format("{}: dataset {} received {} bytes more than its shape holds", target_, name,
                              bytes.size() - remaining_bytes));
    if (!bytes.empty()) writer.write(bytes);
    remaining_bytes -= bytes.size();
  });
  if (remaining_bytes > 0)
    throw Error(
        fmt::format("{}: dataset {} received {} bytes less than its shape holds", target_, name, remaining_bytes));
  writer.close();
  datasets_.push_back(make_absolute_name(name));
  state_ = State::open;
}

void OutputFile::set_attribute(const std::string& object, const std::string& name, const Attribute& value) {
  check_usable();
  state_ = State::failed;
  modify_file([&](hid_t file) {
    write_attribute(OwnedId(H5Oopen(file, make_absolute_name(object).c_str(), H5P_DEFAULT), object), name, value);
  });
  state_ = State::open;
}

void OutputFile::commit() {
  check_usable();
  state_ = State::failed;
  InPlaceWriter writer(path_, target_);
  writer.sync();
  writer.close();
  if (detail::output_journal::begin_publishing(path_, target_, overwrite_)) {
    std::error_code error;
    if (overwrite_) {
      fs::rename(path_, target_, error);
    } else {
      error = detail::rename_without_replacing(path_, target_);
    }
    if (error == std::errc::file_exists) reject_existing_target(target_);
    if (error) throw Error(format_system_error("write", target_, error.value()));
  }
  state_ = State::committed;
}

}  // namespace rekindle::hdf5
