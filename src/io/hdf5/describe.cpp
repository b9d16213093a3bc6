#include <rekindle/error.hpp>
#include <rekindle/hdf5_types.hpp>
#include <rekindle/input_file.hpp>

#include "io/file_system/file_format.hpp"
#include "io/hdf5/address.hpp"
#include "io/hdf5/attributes.hpp"
#include "io/hdf5/input.hpp"
#include "io/hdf5/linked_files.hpp"
#include "io/hdf5/variable.hpp"

namespace rekindle {
namespace {

std::map<std::string, Attribute> get_attribute_values(const hdf5::AttributeMap& attributes) {
  std::map<std::string, Attribute> values;
  for (const auto& [name, attribute] : attributes) values.emplace(name, attribute.value);
  return values;
}

}  // namespace

Hdf5Info describe_hdf5(const std::string& spec) {
  using namespace hdf5;
  const Address address = parse_address(spec);
  const std::vector<InputFile> files = list_files(address.files);
  if (files.empty()) throw InputError(address.files + " holds no files");
  const InputFile& file = files.front();
  const std::string name = address.object.empty() ? "/" : address.object;

  Hdf5Info info;
  if (detail::identify_format(file) != detail::FileFormat::classic_netcdf) {
    const LibraryLock lock;
    std::vector<InputFile> linked_files;
    const OwnedId object = open_object(file.path, name, &linked_files);
    report_linked_files(file, linked_files);
    info.attributes = read_attributes(object);
    if (H5Iget_type(object) != H5I_DATASET) return info;
  } else if (name == "/") {
    return {.attributes = get_attribute_values(read_classic_root_attributes(file))};
  }
  const Variable variable = inspect_variable(file, name, false);
  if (variable.has_all_attributes) info.attributes = get_attribute_values(variable.attributes);
  info.shape = variable.shape;
  info.chunk_shape = variable.chunk_shape;
  if (variable.element.kind != Kind::record) return info;
  for (const Leaf& leaf : list_leaves(variable.element)) info.fields.push_back(leaf.name);
  return info;
}

}  // namespace rekindle
