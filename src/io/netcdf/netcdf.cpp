#include "io/netcdf/netcdf.hpp"

#include <cstdio>
#include <memory>
#include <rekindle/error.hpp>

#include "common/module.hpp"
#include "common/posix.hpp"
#include "io/hdf5/address.hpp"
#include "io/hdf5/attributes.hpp"
#include "io/hdf5/codecs.hpp"
#include "io/hdf5/environment_overlay.hpp"

namespace rekindle::hdf5 {
namespace {

constexpr std::string_view non_coordinate_prefix = "_nc4_non_coord_";

auto* load_netcdf_module() {
  // By default libnetcdf reads .ncrc, .daprc and .dodsrc, which can name plugins and servers, and ~/.aws.
  static EnvironmentOverlay environment({"NCRCENV_IGNORE=1", "NC_TEST_AWS_DIR=/dev/null"});
  environment.run_function([] {
    if (detail::load_module_function<int()>("netcdf", "nc_initialize")() != 0) {
      throw InputError("libnetcdf failed to initialise");
    }
  });
  return detail::load_module_function<decltype(rekindle_inspect_netcdf)>("netcdf", "rekindle_inspect_netcdf");
}

bool has_netcdf_ids(hid_t dataset) {
  return H5Aexists(dataset, "_Netcdf4Dimid") > 0 || H5Aexists(dataset, "_Netcdf4Coordinates") > 0;
}

}  // namespace

NetcdfObject inspect_netcdf(const std::string& path, const std::string& name, bool read_coordinates) {
  static auto* const inspect = load_netcdf_module();
  if (read_coordinates) register_codecs();
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) throw InputError(detail::format_system_error("read", path));
  NetcdfObject object;
  inspect(fileno(file.get()), name, read_coordinates, object);
  return object;
}

bool follows_netcdf_conventions(hid_t dataset, const std::string& path) {
  return has_netcdf_extension(path) || H5Aexists_by_name(dataset, "/", "_NCProperties", H5P_DEFAULT) > 0 ||
         has_netcdf_ids(dataset);
}

bool has_netcdf_dimensions(hid_t dataset, const std::string& path) {
  if (has_netcdf_ids(dataset) || is_netcdf_dimension_only(dataset)) return true;
  const bool has_scales = H5Aexists(dataset, "DIMENSION_LIST") > 0 || H5Aexists(dataset, "REFERENCE_LIST") > 0;
  return has_scales && follows_netcdf_conventions(dataset, path);
}

bool is_netcdf_dimension_only(hid_t dataset) {
  const auto name = read_attribute(dataset, "NAME");
  const auto* texts = name ? std::get_if<std::vector<std::string>>(&name->value.get_values()) : nullptr;
  return texts != nullptr && texts->size() == 1 &&
         texts->front().starts_with("This is a netCDF dimension but not a netCDF variable");
}

std::string add_non_coordinate_prefix(const std::string& name) {
  return std::string(name).insert(name.rfind('/') + 1, non_coordinate_prefix);
}

std::string remove_non_coordinate_prefix(std::string name) {
  const std::size_t offset = name.rfind('/') + 1;
  if (std::string_view(name).substr(offset).starts_with(non_coordinate_prefix)) {
    name.erase(offset, non_coordinate_prefix.size());
  }
  return name;
}

}  // namespace rekindle::hdf5
