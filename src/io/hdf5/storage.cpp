#include "io/hdf5/storage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>
#include <rekindle/error.hpp>
#include <set>

#include "io/hdf5/codecs.hpp"
#include "io/hdf5/input.hpp"
#include "io/hdf5/linked_files.hpp"
#include "io/hdf5/list_format.hpp"
#include "io/hdf5/selection.hpp"

namespace rekindle::hdf5 {
namespace {

/// The search for the sources of a `%b` pattern ends after this many consecutive absent ones.
constexpr std::uint64_t max_pattern_gap = 100;

/// A mapping as the file declares it.
struct DeclaredMapping {
  std::string file_pattern;
  std::string name_pattern;
  OwnedId virtual_space;
  OwnedId source_space;
  std::optional<UnlimitedSelection> unlimited_virtual;
  std::optional<UnlimitedSelection> unlimited_source;
};

/// Replaces `%b` with `block` and `%%` with a percent sign.
std::string expand_pattern(std::string_view pattern, std::uint64_t block) {
  std::string text;
  for (std::size_t index = 0; index < pattern.size(); ++index) {
    const bool is_escape = pattern[index] == '%' && index + 1 < pattern.size();
    if (is_escape) ++index;
    text += is_escape && pattern[index] == 'b' ? std::to_string(block) : std::string(1, pattern[index]);
  }
  return text;
}

std::vector<DeclaredMapping> read_declared_mappings(hid_t creation) {
  std::size_t count = 0;
  check_status(H5Pget_virtual_count(creation, &count));
  std::vector<DeclaredMapping> mappings;
  for (std::size_t index = 0; index < count; ++index) {
    DeclaredMapping mapping{.virtual_space = OwnedId(H5Pget_virtual_vspace(creation, index))};
    if (H5Sget_select_npoints(mapping.virtual_space) == 0) continue;
    mapping.file_pattern = get_name(std::bind_front(H5Pget_virtual_filename, creation, index));
    mapping.name_pattern = get_name(std::bind_front(H5Pget_virtual_dsetname, creation, index));
    mapping.source_space = OwnedId(H5Pget_virtual_srcspace(creation, index));
    mapping.unlimited_virtual = UnlimitedSelection::from_space(mapping.virtual_space);
    mapping.unlimited_source = UnlimitedSelection::from_space(mapping.source_space);
    mappings.push_back(std::move(mapping));
  }
  return mappings;
}

/// One more than the last block that has a source, so that an absent source before it is an error.
std::uint64_t count_pattern_blocks(const std::string& parent_path, const DeclaredMapping& mapping) {
  std::uint64_t block_count = 1;
  for (std::uint64_t block = 1; block < block_count + max_pattern_gap; ++block) {
    const auto path = find_virtual_source(parent_path, expand_pattern(mapping.file_pattern, block));
    if (!path) continue;
    const std::string name = expand_pattern(mapping.name_pattern, block);
    const bool has_fixed_name = name == expand_pattern(mapping.name_pattern, 0);
    if (has_fixed_name || H5Lexists(open_file(*path), name.c_str(), H5P_DEFAULT) > 0) block_count = block + 1;
  }
  return block_count;
}

OwnedId copy_selection(hid_t space, const std::vector<std::uint64_t>& shape) {
  OwnedId copy = make_space(shape);
  if (H5Sget_select_type(space) != H5S_SEL_ALL) check_status(H5Sselect_copy(copy, space));
  return copy;
}

[[noreturn]] void reject_source_shape(const StoredDataset& source, const std::string& expected) {
  throw InputError(fmt::format("its virtual source {}:{} has the shape {}, but the mapping expects {}", source.path,
                               source.name, format_shape(source.shape), expected));
}

/// The file does not record the shape of a source that is mapped whole. One that has gained rows keeps its first ones.
OwnedId select_whole_source(const StoredDataset& source, hid_t virtual_space) {
  const std::uint64_t element_count = check_status(H5Sget_select_npoints(virtual_space));
  OwnedId space = make_space(source.shape);
  if (compute_product(source.shape) == element_count) return space;
  const SelectionBounds bounds = get_selection_bounds(virtual_space);
  const std::size_t rank = source.shape.size();
  bool has_gained_rows = compute_product(source.shape) > element_count && rank > 0 && rank <= bounds.end.size();
  for (std::size_t axis = 1; has_gained_rows && axis < rank; ++axis) {
    const std::size_t virtual_axis = bounds.end.size() - rank + axis;
    has_gained_rows = source.shape[axis] == bounds.end[virtual_axis] - bounds.begin[virtual_axis];
  }
  if (!has_gained_rows) reject_source_shape(source, fmt::format("{} elements", element_count));
  const std::vector<hsize_t> start(rank);
  std::vector<hsize_t> count(source.shape.begin(), source.shape.end());
  count[0] = element_count / compute_product(std::span(source.shape).subspan(1));
  check_status(H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr));
  return space;
}

void check_source_rank(const StoredDataset& source, hid_t source_space) {
  const std::size_t rank = check_status(H5Sget_simple_extent_ndims(source_space));
  if (rank != source.shape.size()) reject_source_shape(source, fmt::format("{} axes", rank));
}

OwnedId select_source(const StoredDataset& source, const DeclaredMapping& mapping, hid_t virtual_space,
                      std::uint64_t slice_count) {
  if (H5Sget_select_type(mapping.source_space) == H5S_SEL_ALL) return select_whole_source(source, virtual_space);
  check_source_rank(source, mapping.source_space);
  OwnedId space = mapping.unlimited_source ? mapping.unlimited_source->select_slices(source.shape, 0, slice_count)
                                           : copy_selection(mapping.source_space, source.shape);
  const std::vector<std::uint64_t> end = get_selection_bounds(space).end;
  if (!std::ranges::equal(end, source.shape, std::less_equal())) {
    reject_source_shape(source, "at least " + format_shape(end));
  }
  return space;
}

class StorageResolver {
 public:
  explicit StorageResolver(const ElementType& element) : element_(element), leaves_(list_leaves(element.layout)) {}

  std::size_t add_dataset(const InputFile& file, const std::string& name) {
    const std::size_t index = storage_.size();
    storage_.emplace_back();
    StoredDataset stored{.path = file.path, .name = name, .files = {file}};
    std::vector<DeclaredMapping> mappings;
    std::string parent_path;
    {
      // The file is closed before its sources are opened, so one descriptor serves any number of them.
      const OwnedId dataset = open_dataset(file.path, name, &stored.files);
      const OwnedId creation(H5Dget_create_plist(dataset));
      parent_path = std::filesystem::absolute(get_file_path(dataset));
      if (index > 0) check_fields(dataset, stored);
      stored.missing_filter = prepare_filters(dataset);
      if (const auto chunk_shape = get_chunk_shape(dataset); !chunk_shape.empty()) stored.chunk_height = chunk_shape[0];
      stored.is_virtual = H5Pget_layout(creation) == H5D_VIRTUAL;
      if (stored.is_virtual) {
        mappings = read_declared_mappings(creation);
        stored.fill_value = read_fill_value(creation);
      }
      // H5Dget_space would open all sources of unlimited mappings at once.
      stored.shape =
          mappings.empty() ? get_shape(OwnedId(H5Dget_space(dataset))) : get_shape(mappings[0].virtual_space);
      stored.files.append_range(list_raw_files(dataset));
    }
    resize_unlimited_axes(parent_path, mappings, stored.shape);
    for (const DeclaredMapping& mapping : mappings) add_mappings(parent_path, mapping, stored);
    storage_[index] = std::move(stored);
    return index;
  }

  Storage take_storage() { return std::move(storage_); }

 private:
  /// The library leaves a field that the source lacks at the fill value.
  void check_fields(hid_t dataset, const StoredDataset& source) const {
    if (element_.layout.kind != Kind::record) return;
    const std::vector<Leaf> source_leaves = list_leaves(make_element_type(OwnedId(H5Dget_type(dataset))).layout);
    for (const Leaf& leaf : leaves_) {
      if (std::ranges::contains(source_leaves, leaf.name, &Leaf::name)) continue;
      throw InputError(fmt::format("{}:{} has no field {}", source.path, source.name, leaf.name));
    }
  }

  std::string read_fill_value(hid_t creation) const {
    H5D_fill_value_t status{};
    check_status(H5Pfill_value_defined(creation, &status));
    if (status != H5D_FILL_VALUE_USER_DEFINED || element_.type < 0 || has_text_pointers(element_.layout)) return {};
    std::string bytes(get_size_bytes(element_.layout), '\0');
    check_status(H5Pget_fill_value(creation, element_.type, bytes.data()), "the fill value");
    return bytes;
  }

  std::size_t resolve_source(const std::string& parent_path, const DeclaredMapping& mapping, std::uint64_t block) {
    const std::string file_name = expand_pattern(mapping.file_pattern, block);
    const std::string name = expand_pattern(mapping.name_pattern, block);
    const auto path = find_virtual_source(parent_path, file_name);
    if (!path) throw InputError(fmt::format("it is a virtual dataset, and its source file {} is missing", file_name));
    const std::pair key(*path, name);
    if (const auto found = indices_.find(key); found != indices_.end()) return found->second;
    const std::pair canonical_key(std::filesystem::weakly_canonical(*path).string(), name);
    if (!ancestors_.insert(canonical_key).second) {
      throw InputError(fmt::format("the virtual dataset {}:{} is its own source", *path, name));
    }
    try {
      indices_[key] = add_dataset(stat_linked_file(*path), name);
    } catch (const InputError& error) {
      throw InputError(fmt::format("cannot read its virtual source {}:{}: {}", file_name, name, error.what()));
    }
    ancestors_.erase(canonical_key);
    return indices_[key];
  }

  /// An axis with unlimited mappings is as long as its longest mapping.
  void resize_unlimited_axes(const std::string& parent_path, const std::vector<DeclaredMapping>& mappings,
                             std::vector<std::uint64_t>& shape) {
    std::map<std::size_t, std::uint64_t> lengths;
    for (const DeclaredMapping& mapping : mappings) {
      if (!mapping.unlimited_virtual) continue;
      std::uint64_t slice_count = 0;
      if (mapping.unlimited_source) {
        const std::size_t index = resolve_source(parent_path, mapping, 0);
        check_source_rank(storage_[index], mapping.source_space);
        slice_count =
            mapping.unlimited_source->count_slices(storage_[index].shape[mapping.unlimited_source->get_axis()]);
      } else {
        slice_count = count_pattern_blocks(parent_path, mapping) * mapping.unlimited_virtual->get_block_slices();
      }
      std::uint64_t& length = lengths[mapping.unlimited_virtual->get_axis()];
      length = std::max(length, mapping.unlimited_virtual->compute_length(slice_count));
    }
    for (auto [axis, length] : lengths) {
      for (const DeclaredMapping& mapping : mappings) {
        if (!mapping.unlimited_virtual)
          length = std::max(length, get_selection_bounds(mapping.virtual_space).end[axis]);
      }
      shape[axis] = length;
    }
  }

  void add_mappings(const std::string& parent_path, const DeclaredMapping& mapping, StoredDataset& stored) {
    const auto add_block = [&](std::uint64_t block, const OwnedId& virtual_space, std::uint64_t slice_count) {
      const std::size_t index = resolve_source(parent_path, mapping, block);
      const OwnedId source_space = select_source(storage_[index], mapping, virtual_space, slice_count);
      VirtualMapping resolved{index, encode_space(virtual_space), encode_space(source_space)};
      if (!stored.shape.empty()) {
        const SelectionBounds bounds = get_selection_bounds(virtual_space);
        resolved.begin_row = bounds.begin[0];
        resolved.end_row = bounds.end[0];
      }
      stored.mappings.push_back(std::move(resolved));
    };
    const std::optional<UnlimitedSelection>& unlimited = mapping.unlimited_virtual;
    if (!unlimited) return add_block(0, copy_selection(mapping.virtual_space, stored.shape), 0);
    const std::uint64_t slice_count = unlimited->count_slices(stored.shape[unlimited->get_axis()]);
    const std::uint64_t source_slices = mapping.unlimited_source ? slice_count : unlimited->get_block_slices();
    for (std::uint64_t block = 0; block * source_slices < slice_count; ++block) {
      add_block(block, unlimited->select_slices(stored.shape, block, source_slices), source_slices);
    }
  }

  using DatasetKey = std::pair<std::string, std::string>;

  const ElementType& element_;
  std::vector<Leaf> leaves_;
  Storage storage_;
  std::map<DatasetKey, std::size_t> indices_;
  std::set<DatasetKey> ancestors_;
};

}  // namespace

void StoredDataset::check_unchanged() const {
  for (const InputFile& file : files) file.check_unchanged();
}

Storage resolve_storage(const InputFile& file, const std::string& name, const ElementType& element) {
  StorageResolver resolver(element);
  resolver.add_dataset(file, name);
  return resolver.take_storage();
}

}  // namespace rekindle::hdf5
