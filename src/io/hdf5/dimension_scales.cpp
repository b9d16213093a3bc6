#include "io/hdf5/dimension_scales.hpp"

#include <filesystem>
#include <functional>
#include <optional>
#include <span>

#include "io/hdf5/attributes.hpp"
#include "io/hdf5/codecs.hpp"
#include "io/hdf5/datatype.hpp"
#include "io/hdf5/input.hpp"
#include "io/netcdf/netcdf.hpp"

namespace rekindle::hdf5 {
namespace {

/// The scales that are attached to each axis; empty if there are none. Omits dangling references, which copying a
/// dataset to another file leaves.
std::vector<std::vector<OwnedId>> open_scales(hid_t dataset, std::size_t rank) {
  if (H5Aexists(dataset, "DIMENSION_LIST") <= 0) return {};
  const OwnedId attribute(H5Aopen(dataset, "DIMENSION_LIST", H5P_DEFAULT));
  const OwnedId space(H5Aget_space(attribute));
  if (H5Sget_simple_extent_npoints(space) != static_cast<hssize_t>(rank)) return {};
  const OwnedId type(H5Tvlen_create(H5T_STD_REF));
  std::vector<hvl_t> lists(rank);
  if (H5Aread(attribute, type, lists.data()) < 0) return {};
  std::vector<std::vector<OwnedId>> scales(rank);
  for (std::size_t axis = 0; axis < rank; ++axis) {
    for (H5R_ref_t& reference : std::span(static_cast<H5R_ref_t*>(lists[axis].p), lists[axis].len)) {
      const hid_t scale = H5Ropen_object(&reference, H5P_DEFAULT, H5P_DEFAULT);
      if (scale >= 0) scales[axis].emplace_back(scale);
    }
  }
  H5Treclaim(type, space, H5P_DEFAULT, lists.data());
  return scales;
}

/// Nothing unless `scale` is a dimension scale of numbers or strings.
std::optional<Coordinate> read_scale(hid_t scale) {
  if (H5Iget_type(scale) != H5I_DATASET || H5Aexists(scale, "CLASS") <= 0 || is_netcdf_dimension_only(scale)) return {};
  const ElementType element = make_element_type(OwnedId(H5Dget_type(scale)));
  const Scalar type{element.layout.kind, element.layout.item_bytes, element.layout.swapped};
  if (!type.is_number() && !type.is_text()) return {};
  const std::filesystem::path path = get_name(std::bind_front(H5Iget_name, scale));
  const OwnedId space(H5Dget_space(scale));
  std::vector<std::byte> stored(check_status(H5Sget_simple_extent_npoints(space)) * get_size_bytes(element.layout));
  if (stored.empty()) return {};
  prepare_filters(scale);
  check_status(H5Dread(scale, element.type, H5S_ALL, H5S_ALL, H5P_DEFAULT, stored.data()),
               "dimension scale " + path.string());
  Coordinate coordinate{.name = path.filename(), .type = type, .values = decode_attribute_values(stored, type)};
  H5Treclaim(element.type, space, H5P_DEFAULT, stored.data());
  for (const char* name : {"add_offset", "calendar", "scale_factor", "units"}) {
    if (auto attribute = read_attribute(scale, name)) coordinate.attributes.emplace(name, std::move(*attribute));
  }
  return coordinate;
}

/// Empty unless each axis has one.
std::vector<std::string> read_labels(hid_t dataset, std::size_t rank) {
  const auto attribute = read_attribute(dataset, "DIMENSION_LABELS");
  const auto* labels = attribute ? std::get_if<std::vector<std::string>>(&attribute->value.get_values()) : nullptr;
  if (labels == nullptr || labels->size() != rank) return {};
  return *labels;
}

}  // namespace

std::vector<Dimension> read_dataset_dimensions(hid_t dataset, const std::vector<std::uint64_t>& shape,
                                               bool read_scales) {
  std::vector<std::string> labels = read_labels(dataset, shape.size());
  std::vector<std::vector<OwnedId>> scales;
  if (read_scales) scales = open_scales(dataset, shape.size());
  if (labels.empty() && scales.empty()) return {};
  labels.resize(shape.size());
  std::vector<Dimension> dimensions;
  dimensions.reserve(shape.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) dimensions.push_back({labels[axis], shape[axis]});
  for (std::size_t axis = 1; axis < scales.size(); ++axis) {
    for (const OwnedId& scale : scales[axis]) {
      if (auto coordinate = read_scale(scale)) dimensions[axis].coordinates.push_back(std::move(*coordinate));
    }
  }
  return dimensions;
}

}  // namespace rekindle::hdf5
