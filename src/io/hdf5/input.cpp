#include "io/hdf5/input.hpp"

#include <fmt/format.h>

#include <array>
#include <rekindle/error.hpp>

#include "io/file_system/file_format.hpp"
#include "io/hdf5/linked_files.hpp"
#include "io/hdf5/list_format.hpp"
#include "io/netcdf/netcdf.hpp"

namespace rekindle::hdf5 {
namespace {

constexpr std::size_t max_listed_datasets = 100;

[[noreturn]] void reject_file(const std::string& path, const std::string& reason) {
  const InputFile file = stat_linked_file(path);
  if (detail::identify_format(file) != detail::FileFormat::hdf5)
    detail::reject_format(file, "an HDF5 or NetCDF-4 file");
  if (reason.contains("truncated")) {
    throw InputError(
        fmt::format("{}: the file is truncated, as after an interrupted copy or write ({})", path, reason));
  }
  throw InputError(fmt::format("{}: the file is damaged, truncated or still being written ({})", path, reason));
}

/// The external links that one lookup follows.
struct LinkTrace {
  std::vector<std::string> parent_paths;
  std::string last_target;
};

herr_t trace_link(const char* parent_path, const char* /*parent_group*/, const char* target_path,
                  const char* target_name, unsigned* /*flags*/, hid_t /*access*/, void* data) {
  auto& trace = *static_cast<LinkTrace*>(data);
  trace.parent_paths.emplace_back(parent_path);
  trace.last_target = fmt::format("{}:{}", target_path, target_name);
  return 0;
}

herr_t collect_dataset_name(hid_t root, const char* name, const H5O_info2_t* info, void* data) {
  auto& names = *static_cast<std::vector<std::string>*>(data);
  if (info->type != H5O_TYPE_DATASET) return H5_ITER_CONT;
  try {
    if (is_netcdf_dimension_only(OwnedId(H5Dopen2(root, name, H5P_DEFAULT)))) return H5_ITER_CONT;
  } catch (const InputError&) {
    return H5_ITER_CONT;  // A dataset that cannot be opened is not listed.
  }
  names.push_back(names.size() < max_listed_datasets ? "/" + remove_non_coordinate_prefix(name) : "and more");
  return names.size() > max_listed_datasets ? H5_ITER_STOP : H5_ITER_CONT;
}

}  // namespace

std::string list_datasets(hid_t file) {
  std::vector<std::string> names;
  H5Ovisit3(file, H5_INDEX_NAME, H5_ITER_INC, collect_dataset_name, &names, H5O_INFO_BASIC);
  return names.empty() ? "the file has no datasets" : fmt::format("its datasets are {}", join_strings(names));
}

OwnedId open_file(const std::string& path) {
  const OwnedId access = make_lockless_access();
  const hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, access);
  if (file < 0) reject_file(path, get_last_error());
  return OwnedId(file);
}

OwnedId open_object(const std::string& path, const std::string& name, std::vector<InputFile>* linked_files) {
  const OwnedId file = open_file(path);
  LinkTrace trace;
  const OwnedId access(H5Pcreate(H5P_LINK_ACCESS));
  check_status(H5Pset_elink_cb(access, trace_link, &trace));
  const hid_t id = H5Oopen(file, name.c_str(), access);
  if (id < 0) {
    const std::string reason = get_last_error();
    if (!trace.last_target.empty()) {
      throw InputError(fmt::format("{}:{} is a broken link to {} ({})", path, name, trace.last_target, reason));
    }
    if (H5Lexists(file, name.c_str(), H5P_DEFAULT) > 0) {
      throw InputError(fmt::format("{}:{} is damaged or a broken link ({})", path, name, reason));
    }
    throw InputError(fmt::format("{} has no dataset {}; {}", path, name, list_datasets(file)));
  }
  OwnedId object(id);
  if (linked_files == nullptr || trace.parent_paths.empty()) return object;
  for (std::size_t index = 1; index < trace.parent_paths.size(); ++index) {
    linked_files->push_back(stat_linked_file(trace.parent_paths[index]));
  }
  linked_files->push_back(stat_linked_file(get_file_path(object)));
  return object;
}

OwnedId open_dataset(const std::string& path, const std::string& name, std::vector<InputFile>* linked_files) {
  if (name.empty()) {
    throw InputError(fmt::format("name a dataset, as in {}:/NAME; {}", path, list_datasets(open_file(path))));
  }
  OwnedId object = open_object(path, name, linked_files);
  if (H5Iget_type(object) != H5I_DATASET) {
    throw InputError(fmt::format("{}:{} is a group, not a dataset; {}", path, name, list_datasets(open_file(path))));
  }
  return object;
}

std::vector<std::uint64_t> get_shape(hid_t space) {
  if (H5Sget_simple_extent_type(space) == H5S_NULL) return {0};
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  const int rank = check_status(H5Sget_simple_extent_dims(space, extents.data(), nullptr));
  return {extents.begin(), extents.begin() + rank};
}

std::vector<std::uint64_t> get_chunk_shape(hid_t dataset) {
  const OwnedId creation(H5Dget_create_plist(dataset));
  if (H5Pget_layout(creation) != H5D_CHUNKED) return {};
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  const int rank = check_status(H5Pget_chunk(creation, H5S_MAX_RANK, extents.data()));
  return {extents.begin(), extents.begin() + rank};
}

std::string get_file_path(hid_t object) {
  return get_name([&](char* name, std::size_t size) { return H5Fget_name(object, name, size); });
}

}  // namespace rekindle::hdf5
