#include "io/hdf5/variable.hpp"

#include <fmt/format.h>

#include <bit>
#include <filesystem>
#include <functional>

#include "io/file_system/file_format.hpp"
#include "io/hdf5/attributes.hpp"
#include "io/hdf5/conventions.hpp"
#include "io/hdf5/dimension_scales.hpp"
#include "io/hdf5/input.hpp"
#include "io/hdf5/linked_files.hpp"
#include "io/hdf5/list_format.hpp"
#include "io/netcdf/classic_layout.hpp"
#include "io/netcdf/netcdf.hpp"

namespace rekindle::hdf5 {
namespace {

constexpr std::string_view dimension_only_problem = "it is only a NetCDF dimension, and holds no values";

StridedArray make_dense_array(std::uint64_t offset, const Variable& variable) {
  std::vector<std::uint64_t> strides(std::max<std::size_t>(variable.shape.size(), 1), get_size_bytes(variable.element));
  for (std::size_t axis = strides.size() - 1; axis > 0; --axis)
    strides[axis - 1] = strides[axis] * variable.shape[axis];
  return {offset, std::move(strides)};
}

void apply_netcdf_structure(NetcdfObject object, Variable& variable) {
  variable.shape.clear();
  for (const Dimension& dimension : object.dimensions) variable.shape.push_back(dimension.length);
  variable.dimensions = std::move(object.dimensions);
  variable.follows_netcdf_conventions = true;
  variable.has_all_attributes = true;
  variable.attributes = std::move(object.attributes);
  // A bounds variable inherits the units and the calendar of its coordinate variable.
  AttributeMap inherited = variable.attributes;
  inherited.merge(object.parent_attributes);
  variable.units = get_units(inherited);
}

[[noreturn]] void reject_classic_name(const InputFile& file, const std::string& name, const NetcdfObject& object) {
  const std::string choices = object.variable_names.empty()
                                  ? "the file has no variables"
                                  : fmt::format("its variables are /{}", join_strings(object.variable_names, ", /"));
  if (object.type == NetcdfObject::Type::root_group) {
    throw InputError(fmt::format("name a variable, as in {}:/NAME; {}", file.path, choices));
  }
  if (object.type == NetcdfObject::Type::dimension) {
    throw InputError(fmt::format("{}:{}: {}; {}", file.path, name, dimension_only_problem, choices));
  }
  throw InputError(fmt::format("{} has no variable {}; {}", file.path, name, choices));
}

Variable inspect_classic_variable(const InputFile& file, const std::string& name, bool read_coordinates) {
  const auto layouts = run_with_subject(file.path, [&] { return read_classic_layouts(file); });
  NetcdfObject object = run_with_subject(file.path, [&] { return inspect_netcdf(file.path, name, read_coordinates); });
  if (object.type != NetcdfObject::Type::variable) reject_classic_name(file, name, object);
  file.check_unchanged();
  const ClassicLayout layout = layouts.at(object.variable_id);
  const bool swapped = object.element.bytes > 1 && std::endian::native == std::endian::little;
  Variable variable{.element = {.kind = object.element.kind, .item_bytes = object.element.bytes, .swapped = swapped}};
  apply_netcdf_structure(std::move(object), variable);
  variable.array = make_dense_array(layout.offset, variable);
  if (layout.record_stride != 0) variable.array->strides[0] = layout.record_stride;
  return variable;
}

/// MATLAB stores the dimensions of an empty array, and the handle of an object, as if they were the values.
void apply_matlab_attributes(hid_t dataset, Variable& variable) {
  if (H5Aexists(dataset, "MATLAB_object_decode") > 0) {
    throw InputError("it is a MATLAB object, such as a table, string or datetime; save it as a numeric array");
  }
  const auto empty_flag = read_attribute(dataset, "MATLAB_empty");
  if (empty_flag && empty_flag->value.get_number() != 0) variable.is_null = true;
}

void read_convention_attributes(hid_t dataset, Variable& variable) {
  const auto add_attribute = [&](const char* name) {
    if (auto attribute = read_attribute(dataset, name)) variable.attributes.emplace(name, std::move(*attribute));
  };
  for (const char* name : {"_Unsigned", "calendar", "units"}) add_attribute(name);
  for (const char* name : decoding_attribute_names) {
    add_attribute(name);
    if (variable.element.kind == Kind::record && H5Aexists(dataset, name) > 0)
      variable.compound_decoding_attribute = name;
  }
}

Variable inspect_dataset(const InputFile& file, const std::string& name, hid_t dataset, bool read_scales) {
  const ElementType element = make_element_type(OwnedId(H5Dget_type(dataset)));
  Variable variable{.chunk_shape = get_chunk_shape(dataset),
                    .element = element.layout,
                    .follows_netcdf_conventions = follows_netcdf_conventions(dataset, file.path),
                    .storage = resolve_storage(file, name, element)};
  const StoredDataset& root = variable.storage.front();
  variable.shape = root.shape;
  variable.dimensions = read_dataset_dimensions(dataset, variable.shape, read_scales);
  variable.is_null = !root.is_virtual && H5Sget_simple_extent_type(OwnedId(H5Dget_space(dataset))) == H5S_NULL;
  apply_matlab_attributes(dataset, variable);
  read_convention_attributes(dataset, variable);
  variable.units = get_units(variable.attributes);
  if (variable.is_null) {
    variable.shape = {0};
  } else if (element.as_stored && !root.is_virtual && root.files.size() == 1) {
    const haddr_t offset = H5Dget_offset(dataset);
    if (offset != HADDR_UNDEF && H5Dget_storage_size(dataset) > 0) variable.array = make_dense_array(offset, variable);
  }
  return variable;
}

/// Only an unlimited dimension may be longer than the dataset, whose remaining elements were never written.
void check_stored_shape(const Variable& variable) {
  const auto is_consistent = [](const Dimension& dimension, std::uint64_t stored_length) {
    return stored_length == dimension.length || (dimension.is_unlimited && stored_length < dimension.length);
  };
  const std::vector<std::uint64_t>& stored_shape = variable.storage.front().shape;
  if (std::ranges::equal(variable.dimensions, stored_shape, is_consistent)) return;
  throw InputError(fmt::format("its NetCDF dimensions have the lengths {}, but its HDF5 dataset has the shape {}",
                               format_shape(variable.shape), format_shape(stored_shape)));
}

Variable inspect_netcdf4_variable(const InputFile& file, const std::string& name, OwnedId dataset,
                                  bool read_coordinates) {
  const std::string path = std::filesystem::absolute(get_file_path(dataset));
  const std::string dataset_name = get_name(std::bind_front(H5Iget_name, hid_t{dataset}));
  const std::string name_in_file = remove_non_coordinate_prefix(dataset_name);
  std::string stored_name = name;
  if (H5Lexists(dataset, add_non_coordinate_prefix(dataset_name).c_str(), H5P_DEFAULT) > 0) {
    stored_name = add_non_coordinate_prefix(name);
    dataset = open_dataset(file.path, stored_name);
  }
  if (is_netcdf_dimension_only(dataset)) {
    throw InputError(fmt::format("{}; {}", dimension_only_problem, list_datasets(open_file(path))));
  }
  Variable variable = inspect_dataset(file, stored_name, dataset, false);
  // HDF5 cannot open a file a second time with other locking flags.
  dataset.close("HDF5");
  NetcdfObject object = inspect_netcdf(path, name_in_file, read_coordinates);
  // libnetcdf omits datasets of types that NetCDF lacks, such as 16-bit floats.
  if (object.type != NetcdfObject::Type::variable) return variable;
  apply_netcdf_structure(std::move(object), variable);
  check_stored_shape(variable);
  return variable;
}

}  // namespace

Variable inspect_variable(const InputFile& file, const std::string& name, bool read_coordinates) {
  const bool is_classic = detail::identify_format(file) == detail::FileFormat::classic_netcdf;
  const LibraryLock lock;
  if (is_classic) return inspect_classic_variable(file, name, read_coordinates);
  OwnedId dataset = open_dataset(file.path, name);
  Variable variable = run_with_subject(file.path + ":" + name, [&] {
    if (!has_netcdf_dimensions(dataset, file.path)) return inspect_dataset(file, name, dataset, read_coordinates);
    return inspect_netcdf4_variable(file, name, std::move(dataset), read_coordinates);
  });
  for (const StoredDataset& stored : variable.storage) report_linked_files(file, stored.files);
  return variable;
}

AttributeMap read_classic_root_attributes(const InputFile& file) {
  const LibraryLock lock;
  return run_with_subject(file.path, [&] {
    read_classic_layouts(file);  // rejects a truncated file
    return inspect_netcdf(file.path, "/", false).attributes;
  });
}

}  // namespace rekindle::hdf5
