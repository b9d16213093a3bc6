#include "io/netcdf/inspector/netcdf_inspector.hpp"

#include <netcdf.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <rekindle/error.hpp>
#include <set>

namespace rekindle::hdf5 {
namespace {

using NameBuffer = std::array<char, NC_MAX_NAME + 1>;

void check_netcdf_status(int status) {
  if (status != NC_NOERR) throw InputError(std::string("libnetcdf cannot read the file (") + nc_strerror(status) + ")");
}

class NetcdfFile {
 public:
  /// libnetcdf interprets URLs and backslashes in a path, so it never receives one that a user wrote.
  explicit NetcdfFile(int descriptor) {
    check_netcdf_status(nc_open(("/proc/self/fd/" + std::to_string(descriptor)).c_str(), NC_NOWRITE, &id_));
  }
  NetcdfFile(const NetcdfFile&) = delete;
  NetcdfFile& operator=(const NetcdfFile&) = delete;
  ~NetcdfFile() { nc_close(id_); }

  int get_root_group() const { return id_; }

 private:
  int id_ = -1;
};

/// An enumeration has the type of its integers.
Scalar get_scalar_type(int group, nc_type type) {
  if (type > NC_MAX_ATOMIC_TYPE) {
    nc_type base_type = NC_NAT;
    int type_class = 0;
    check_netcdf_status(nc_inq_user_type(group, type, nullptr, nullptr, &base_type, nullptr, &type_class));
    return type_class == NC_ENUM ? get_scalar_type(group, base_type) : Scalar{};
  }
  switch (type) {
    case NC_BYTE: return {Kind::signed_integer, 1};
    case NC_SHORT: return {Kind::signed_integer, 2};
    case NC_INT: return {Kind::signed_integer, 4};
    case NC_INT64: return {Kind::signed_integer, 8};
    case NC_UBYTE: return {Kind::unsigned_integer, 1};
    case NC_USHORT: return {Kind::unsigned_integer, 2};
    case NC_UINT: return {Kind::unsigned_integer, 4};
    case NC_UINT64: return {Kind::unsigned_integer, 8};
    case NC_FLOAT: return {Kind::floating, 4};
    case NC_DOUBLE: return {Kind::floating, 8};
    case NC_CHAR: return {Kind::fixed_text, 1};
    case NC_STRING: return {Kind::text_pointer, sizeof(char*)};
    default: return {};
  }
}

std::optional<StoredAttribute> read_netcdf_attribute(int group, int variable, const char* name) {
  nc_type netcdf_type = NC_NAT;
  std::size_t count = 0;
  if (nc_inq_att(group, variable, name, &netcdf_type, &count) != NC_NOERR) return {};
  Scalar type = get_scalar_type(group, netcdf_type);
  if (type.kind == Kind::unsupported) return {};
  const bool is_characters = type.kind == Kind::fixed_text;
  std::vector<std::byte> stored(count * type.bytes);
  if (count > 0) check_netcdf_status(nc_get_att(group, variable, name, stored.data()));
  if (is_characters) {
    stored.push_back(std::byte{0});
    type.bytes = stored.size();
  }
  Attribute value(decode_attribute_values(stored, type), is_characters);
  if (type.kind == Kind::text_pointer) nc_free_string(count, reinterpret_cast<char**>(stored.data()));
  return StoredAttribute{std::move(value), type};
}

AttributeMap read_netcdf_attributes(int group, int variable) {
  int count = 0;
  check_netcdf_status(nc_inq_varnatts(group, variable, &count));
  AttributeMap attributes;
  for (int index = 0; index < count; ++index) {
    NameBuffer name{};
    check_netcdf_status(nc_inq_attname(group, variable, index, name.data()));
    if (auto attribute = read_netcdf_attribute(group, variable, name.data())) {
      attributes.emplace(name.data(), std::move(*attribute));
    }
  }
  return attributes;
}

int count_variables(int group) {
  int count = 0;
  check_netcdf_status(nc_inq_nvars(group, &count));
  return count;
}

std::vector<std::string> list_variable_names(int group) {
  std::vector<std::string> names;
  for (int variable = 0, count = count_variables(group); variable < count; ++variable) {
    NameBuffer name{};
    check_netcdf_status(nc_inq_varname(group, variable, name.data()));
    names.emplace_back(name.data());
  }
  return names;
}

std::vector<int> get_dimension_ids(int group, int variable) {
  int rank = 0;
  check_netcdf_status(nc_inq_varndims(group, variable, &rank));
  std::vector<int> ids(rank);
  check_netcdf_status(nc_inq_vardimid(group, variable, ids.data()));
  return ids;
}

/// A dimension may be defined in any ancestor of the group that uses it. Returns `group` and its ancestors.
std::vector<int> list_scopes(int group) {
  std::vector<int> scopes{group};
  for (int parent = 0; nc_inq_grp_parent(scopes.back(), &parent) == NC_NOERR;) scopes.push_back(parent);
  return scopes;
}

bool is_unlimited(int group, int dimension_id) {
  return std::ranges::any_of(list_scopes(group), [&](int scope) {
    int count = 0;
    check_netcdf_status(nc_inq_unlimdims(scope, &count, nullptr));
    std::vector<int> ids(count);
    check_netcdf_status(nc_inq_unlimdims(scope, &count, ids.data()));
    return std::ranges::contains(ids, dimension_id);
  });
}

std::size_t get_dimension_length(int group, int dimension_id) {
  std::size_t length = 0;
  check_netcdf_status(nc_inq_dimlen(group, dimension_id, &length));
  return length;
}

/// Nothing unless the variable `name` holds one number or string for each index of the dimension.
std::optional<Coordinate> read_coordinate(int group, int dimension_id, const std::string& name) {
  for (const int scope : list_scopes(group)) {
    int variable = 0;
    if (nc_inq_varid(scope, name.c_str(), &variable) != NC_NOERR) continue;
    nc_type netcdf_type = NC_NAT;
    check_netcdf_status(nc_inq_vartype(scope, variable, &netcdf_type));
    Scalar type = get_scalar_type(scope, netcdf_type);
    std::vector<int> ids = get_dimension_ids(scope, variable);
    if (type.kind == Kind::fixed_text && ids.size() == 2) {
      type.bytes = get_dimension_length(scope, ids.back());
      ids.pop_back();
    }
    if (type.bytes == 0 || ids != std::vector{dimension_id}) continue;
    const std::size_t count = get_dimension_length(scope, dimension_id);
    std::vector<std::byte> stored(count * type.bytes);
    if (count > 0) check_netcdf_status(nc_get_var(scope, variable, stored.data()));
    Attribute::Values values = decode_attribute_values(stored, type);
    if (type.kind == Kind::text_pointer) nc_free_string(count, reinterpret_cast<char**>(stored.data()));
    return Coordinate{name, type, std::move(values), read_netcdf_attributes(scope, variable)};
  }
  return {};
}

/// The coordinate variable of a dimension, and the auxiliary ones that the `coordinates` attribute of `variable` lists.
std::vector<Coordinate> read_dimension_coordinates(int group, int variable, int dimension_id,
                                                   const std::string& dimension_name) {
  std::set<std::string> names{dimension_name};
  const auto attribute = read_netcdf_attribute(group, variable, "coordinates");
  if (attribute && attribute->type.is_text()) {
    for (const std::string& text : std::get<std::vector<std::string>>(attribute->value.get_values())) {
      names.insert_range(split_tokens(text));
    }
  }
  std::vector<Coordinate> coordinates;
  for (const std::string& name : names) {
    if (auto coordinate = read_coordinate(group, dimension_id, name)) coordinates.push_back(std::move(*coordinate));
  }
  return coordinates;
}

std::vector<Dimension> read_dimensions(int group, int variable, bool read_coordinates) {
  std::vector<Dimension> dimensions;
  for (const int id : get_dimension_ids(group, variable)) {
    NameBuffer name{};
    std::size_t length = 0;
    check_netcdf_status(nc_inq_dim(group, id, name.data(), &length));
    Dimension dimension{.name = name.data(), .length = length, .is_unlimited = is_unlimited(group, id)};
    // libnetcdf generates such a name for an HDF5 axis without a dimension scale.
    if (dimension.name.starts_with("phony_dim_")) dimension.name.clear();
    if (read_coordinates && !dimensions.empty()) {
      dimension.coordinates = read_dimension_coordinates(group, variable, id, dimension.name);
    }
    dimensions.push_back(std::move(dimension));
  }
  return dimensions;
}

AttributeMap read_parent_attributes(int group, const std::string& bounds_name) {
  for (int variable = 0, count = count_variables(group); variable < count; ++variable) {
    for (const char* key : {"bounds", "climatology"}) {
      const auto attribute = read_netcdf_attribute(group, variable, key);
      if (attribute && attribute->value.get_values() == Attribute(bounds_name).get_values()) {
        return read_netcdf_attributes(group, variable);
      }
    }
  }
  return {};
}

}  // namespace

void rekindle_inspect_netcdf(int descriptor, const std::string& name, bool read_coordinates, NetcdfObject& object) {
  const NetcdfFile file(descriptor);
  const std::filesystem::path path = std::filesystem::path(name).lexically_normal().relative_path();
  int group = file.get_root_group();
  if (path.empty()) {
    object = {NetcdfObject::Type::root_group, read_netcdf_attributes(group, NC_GLOBAL), list_variable_names(group)};
    return;
  }
  for (const std::filesystem::path& child_name : path.parent_path()) {
    int child = 0;
    if (nc_inq_grp_ncid(group, child_name.c_str(), &child) != NC_NOERR) {
      object.variable_names = list_variable_names(group);
      return;
    }
    group = child;
  }
  const std::string variable_name = path.filename();
  if (nc_inq_varid(group, variable_name.c_str(), &object.variable_id) != NC_NOERR) {
    int dimension_id = 0;
    if (nc_inq_dimid(group, variable_name.c_str(), &dimension_id) == NC_NOERR) {
      object.type = NetcdfObject::Type::dimension;
    }
    object.variable_names = list_variable_names(group);
    return;
  }
  nc_type type = NC_NAT;
  check_netcdf_status(nc_inq_vartype(group, object.variable_id, &type));
  object.type = NetcdfObject::Type::variable;
  object.element = get_scalar_type(group, type);
  object.attributes = read_netcdf_attributes(group, object.variable_id);
  object.dimensions = read_dimensions(group, object.variable_id, read_coordinates);
  if (!object.attributes.contains("units")) object.parent_attributes = read_parent_attributes(group, variable_name);
}

}  // namespace rekindle::hdf5
