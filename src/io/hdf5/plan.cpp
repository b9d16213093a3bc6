#include "io/hdf5/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <rekindle/error.hpp>
#include <rekindle/partitioning.hpp>

#include "io/hdf5/address.hpp"
#include "io/hdf5/conventions.hpp"
#include "io/hdf5/dimensions.hpp"
#include "io/hdf5/list_format.hpp"

namespace rekindle::hdf5 {
namespace {

/// A band is a row of chunks along the first axis. A larger one is read in parts, which inflates its chunks repeatedly.
constexpr std::uint64_t max_band_bytes = std::uint64_t{512} << 20;
constexpr std::uint64_t max_row_bytes = std::uint64_t{16} << 30;

std::uint64_t divide_rounding_up(std::uint64_t dividend, std::uint64_t divisor) {
  return dividend / divisor + (dividend % divisor != 0 ? 1 : 0);
}

/// The indices of `slice` among the `extent` that start at `origin`, counted from there.
Axis select_axis(const AxisSlice& slice, std::uint64_t origin, std::uint64_t extent) {
  const std::uint64_t end = std::min(slice.end, origin + extent);
  const Axis all{slice.begin, slice.begin < end ? divide_rounding_up(end - slice.begin, slice.step) : 0, slice.step};
  const std::uint64_t skipped_count = all.count_below(origin);
  if (skipped_count == all.count) return {};
  return {all.get_index(skipped_count) - origin, all.count - skipped_count,
          all.count - skipped_count == 1 ? 1 : slice.step};
}

void check_slice(const AxisSlice& slice, std::size_t axis, std::uint64_t extent) {
  if (slice.begin > 0 && slice.begin >= extent) {
    throw InputError(fmt::format("the slice of axis {} starts at {}, but its length is {}", axis, slice.begin, extent));
  }
}

void check_filters(const Storage& storage) {
  for (const StoredDataset& stored : storage) {
    if (stored.missing_filter.empty()) continue;
    const std::string subject =
        &stored == storage.data() ? "it" : "its virtual source " + stored.path + ":" + stored.name;
    throw InputError(fmt::format(
        "{} needs the HDF5 filter {}, which is not installed; point HDF5_PLUGIN_PATH at its plugin, or rewrite the "
        "file with gzip",
        subject, stored.missing_filter));
  }
}

Scalar get_scalar(const Layout& element) { return {element.kind, element.item_bytes, element.swapped}; }

/// A NetCDF-4 variable is stored only as far as it was written, which may be less than its unlimited dimensions.
bool is_partly_stored(const Variable& variable) {
  return !variable.is_null && !variable.storage.empty() && variable.storage.front().shape != variable.shape;
}

std::optional<std::string> make_padding(const Variable& variable, const std::vector<Axis>& axes) {
  if (!is_partly_stored(variable)) return {};
  const std::vector<std::uint64_t>& stored_shape = variable.storage.front().shape;
  const auto is_stored = [](const Axis& axis, std::uint64_t length) { return axis.count_below(length) == axis.count; };
  if (std::ranges::equal(axes, stored_shape, is_stored)) return {};
  if (variable.element.kind == Kind::record || !variable.element.shape.empty()) {
    throw InputError(
        fmt::format("only {} of its shape {} was written, and compound elements have no missing value; "
                    "select a slab of the written part",
                    format_shape(stored_shape), format_shape(variable.shape)));
  }
  return encode_fill_value(variable.attributes, get_scalar(variable.element));
}

DefaultFill choose_default_fill(const Variable& variable) {
  if (is_partly_stored(variable)) return DefaultFill::always;
  return variable.follows_netcdf_conventions ? DefaultFill::if_unambiguous : DefaultFill::never;
}

std::uint64_t compute_band_height(const std::vector<std::uint64_t>& chunk, const Part& part,
                                  std::uint64_t element_bytes) {
  if (chunk.empty()) return 1;
  const std::uint64_t rows = std::min(part.get_row_count(), divide_rounding_up(chunk[0], part.axes[0].step));
  const std::uint64_t allowed_bytes = std::max(max_band_bytes, compute_product(chunk) * element_bytes);
  const std::uint64_t band_bytes = compute_product(std::array{rows, part.stored_row_bytes});
  if (band_bytes <= allowed_bytes) return chunk[0];
  return divide_rounding_up(std::min(chunk[0], rows * part.axes[0].step),
                            divide_rounding_up(band_bytes, allowed_bytes));
}

/// The largest extent of a source's chunks along the first axis of a virtual dataset; 0 if no source is chunked.
std::uint64_t find_source_chunk_height(const Variable& variable) {
  std::uint64_t height = 0;
  for (const StoredDataset& source : variable.storage) {
    if (source.chunk_height == 0) continue;
    height = std::max(height, source.shape.size() == variable.shape.size() ? source.chunk_height : 1);
  }
  return height;
}

void set_chunking(const Variable& variable, Part& part) {
  const std::uint64_t element_bytes = get_size_bytes(part.element);
  part.chunk_shape = variable.chunk_shape;
  part.band_height = compute_band_height(variable.chunk_shape, part, element_bytes);
  if (!variable.chunk_shape.empty() || variable.shape.empty() || detail::uses_legacy_partition_counts()) return;
  if (const std::uint64_t height = find_source_chunk_height(variable); height > 0) {
    part.chunk_shape = variable.shape;
    part.chunk_shape[0] = height;
    part.band_height = compute_band_height({height}, part, element_bytes);
  }
}

class Planner {
 public:
  Planner(const Address& address, const Target& target, const Hdf5Options& options)
      : target_(target), options_(options), slab_(address.slab.empty() ? options.slab : address.slab) {
    if (!address.slab.empty() && !options.slab.empty())
      throw InputError("a slab is specified both in the dataset name and in Hdf5Options::slab");
    if (std::ranges::find(slab_, 0U, &AxisSlice::step) != slab_.end())
      throw InputError("the step of a slice cannot be 0");
    plan_.dataset = address.object;
  }

  void add_files(const std::vector<InputFile>& files) {
    const bool read_coordinates = files.size() > 1 && !options_.raw;
    for (const InputFile& file : files) {
      Variable variable = inspect_variable(file, plan_.dataset, read_coordinates);
      subject_ = file.path + ":" + plan_.dataset;
      // A null dataset has no row shape to compare. It is used only if there is no other.
      if (variable.is_null && (&file != &files.back() || !first_path_.empty())) continue;
      run_with_subject(subject_, [&] { add_part(file, std::move(variable)); });
    }
  }

  Plan finish() {
    run_with_subject(subject_, [&] { check_slice(get_slice(0), 0, first_axis_offset_); });
    return std::move(plan_);
  }

 private:
  AxisSlice get_slice(std::size_t axis) const { return axis < slab_.size() ? slab_[axis] : AxisSlice{}; }

  std::vector<Axis> select_axes(const std::vector<std::uint64_t>& shape) const {
    if (slab_.size() > shape.size()) {
      throw InputError(fmt::format("it has {} axes, and the slab has {}", shape.size(), slab_.size()));
    }
    std::vector<Axis> axes{select_axis(get_slice(0), first_axis_offset_, shape[0])};
    for (std::size_t axis = 1; axis < shape.size(); ++axis) {
      check_slice(get_slice(axis), axis, shape[axis]);
      axes.push_back(select_axis(get_slice(axis), 0, shape[axis]));
    }
    return axes;
  }

  std::optional<TimeConversion> match_first_units(const Variable& variable) {
    if (first_path_.empty()) first_units_ = variable.units;
    if (options_.raw) return {};
    return match_units(variable.units, first_units_, first_path_);
  }

  /// Integer targets receive the packed values, which are comparable only under one packing.
  void check_same_packing(const Decoding& decoding) {
    const std::pair packing(decoding.scale, decoding.offset);
    if (first_path_.empty()) first_packing_ = packing;
    if (packing == first_packing_) return;
    throw InputError(fmt::format(
        "its scale_factor and add_offset are ({}, {}), but those of {} are ({}, {}); read it as floating point",
        packing.first, packing.second, first_path_, first_packing_.first, first_packing_.second));
  }

  Mapping make_mapping(const Variable& variable, const Part& part, std::uint64_t row_elements) {
    Layout element = variable.element;
    if (variable.follows_netcdf_conventions && element.kind == Kind::fixed_text && get_size_bytes(element) == 1 &&
        row_elements > 0) {
      // NetCDF stores a string as characters along the last axis.
      element.item_bytes = part.axes.size() > 1 ? part.axes.back().count : 1;
      row_elements /= element.item_bytes;
    }
    Conventions conventions{get_scalar(element)};
    if (!options_.raw && conventions.type.is_number()) {
      conventions = read_conventions(variable.attributes, conventions.type, choose_default_fill(variable));
    }
    if (!options_.raw && !variable.compound_decoding_attribute.empty()) {
      throw InputError(
          fmt::format("its attribute {} cannot be applied to compound elements; --raw (Hdf5Options::raw) "
                      "reads the stored values, for you to mask and unpack",
                      variable.compound_decoding_attribute));
    }
    element.kind = conventions.type.kind;
    Mapping mapping = map_elements(element, row_elements, target_, options_.fields);
    Conversion& conversion = mapping.conversion;
    conversion.round_integers = options_.round_integers;
    conversion.time = match_first_units(variable);
    const bool is_floating_target = target_.layout.kind == Kind::floating;
    const bool is_packed = conventions.decoding && conventions.decoding->packed;
    if (conversion.time && (!conventions.type.is_number() || (is_packed && !is_floating_target))) {
      throw InputError(fmt::format("its units '{}' differ from those of {}, and {}", variable.units.text, first_path_,
                                   is_packed ? "packed times must be read as floating point to be converted"
                                             : "only plain numbers can be converted"));
    }
    if (!is_floating_target) check_same_packing(conventions.decoding.value_or(Decoding{}));
    if (is_floating_target || conversion.time) conversion.decoding = std::move(conventions.decoding);
    return mapping;
  }

  void add_part(const InputFile& file, Variable variable) {
    check_filters(variable.storage);
    dimension_checker_.check_dimensions(file.path, variable.dimensions);
    std::vector<std::uint64_t> shape = variable.shape;
    if (shape.empty()) shape = {1};
    Part part{.file = file, .axes = select_axes(shape), .first_row = plan_.rows, .element = variable.element};
    std::vector<std::uint64_t> row_shape;
    for (std::size_t axis = 1; axis < shape.size(); ++axis) row_shape.push_back(part.axes[axis].count);
    const std::uint64_t row_elements = compute_product(row_shape);
    if (row_elements == 0 && part.get_row_count() > 0) throw InputError("its rows, as selected, have no elements");

    part.stored_row_bytes = compute_product(std::array<std::uint64_t, 2>{row_elements, get_size_bytes(part.element)});
    if (part.stored_row_bytes > max_row_bytes)
      throw InputError(
          fmt::format("a row exceeds 16 GiB: it has {} bytes; select a slab of it", part.stored_row_bytes));
    Mapping mapping = make_mapping(variable, part, row_elements);
    part.conversion = std::move(mapping.conversion);
    const std::uint64_t row_bytes =
        row_elements == 0 ? 0 : part.stored_row_bytes / part.conversion.from_bytes * part.conversion.to_bytes;
    check_matches_first_file(file, row_shape, row_bytes, mapping.names);

    first_axis_offset_ += shape[0];
    if (part.get_row_count() == 0) return;
    set_chunking(variable, part);
    part.padding = make_padding(variable, part.axes);
    part.array = std::move(variable.array);
    part.storage = std::move(variable.storage);
    plan_.rows += part.get_row_count();
    plan_.parts.push_back(std::move(part));
  }

  void check_matches_first_file(const InputFile& file, const std::vector<std::uint64_t>& row_shape,
                                std::uint64_t row_bytes, const std::vector<std::string>& names) {
    if (first_path_.empty()) {
      first_path_ = file.path;
      row_shape_ = row_shape;
      plan_.row_bytes = row_bytes;
      plan_.names = names;
    } else if (row_shape != row_shape_) {
      throw InputError(fmt::format("its rows have the shape {}, but those of {} have {}", format_shape(row_shape),
                                   first_path_, format_shape(row_shape_)));
    } else if (row_bytes != plan_.row_bytes || names != plan_.names) {
      throw InputError("its elements have other fields or sizes than those of " + first_path_);
    }
  }

  const Target& target_;
  const Hdf5Options& options_;
  std::vector<AxisSlice> slab_;
  Plan plan_;
  std::string subject_;
  std::string first_path_;
  Units first_units_;
  std::pair<double, double> first_packing_;
  DimensionChecker dimension_checker_;
  std::vector<std::uint64_t> row_shape_;
  std::uint64_t first_axis_offset_ = 0;  ///< of the first axis, in the files so far
};

}  // namespace

std::uint64_t Axis::count_below(std::uint64_t limit) const {
  return limit <= first ? 0 : std::min(count, divide_rounding_up(limit - first, step));
}

std::uint64_t Axis::find_band_boundary(std::uint64_t position, std::uint64_t band_length) const {
  if (position == 0) return 0;
  return count_below((get_index(position - 1) / band_length + 1) * band_length);
}

std::vector<Axis> Part::select_rows(std::uint64_t first_row, std::uint64_t row_count) const {
  std::vector<Axis> selection = axes;
  selection[0] = {axes[0].get_index(first_row), row_count, axes[0].step};
  return selection;
}

void Part::check_unchanged() const {
  if (storage.empty()) {
    file.check_unchanged();
  } else {
    storage.front().check_unchanged();
  }
}

const Part& Plan::find_part(std::uint64_t row) const {
  return *(std::ranges::upper_bound(parts, row, {}, &Part::first_row) - 1);
}

Plan plan_read(const std::string& spec, const Target& target, const Hdf5Options& options) {
  const Address address = parse_address(spec);
  const std::vector<InputFile> files = list_files(address.files);
  if (files.empty()) throw InputError(address.files + " holds no files");
  Planner planner(address, target, options);
  planner.add_files(files);
  return planner.finish();
}

}  // namespace rekindle::hdf5
