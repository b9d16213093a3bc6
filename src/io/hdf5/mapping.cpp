#include "io/hdf5/mapping.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <rekindle/error.hpp>

#include "io/hdf5/list_format.hpp"

namespace rekindle::hdf5 {
namespace {

std::string describe_leaf(const Leaf& leaf) {
  if (leaf.type.is_number()) return leaf.count == 1 ? "numbers" : fmt::format("arrays of {} numbers", leaf.count);
  if (leaf.type.is_text()) return leaf.count == 1 ? "strings" : fmt::format("arrays of {} strings", leaf.count);
  return "values that are neither numbers nor strings";
}

[[noreturn]] void reject_type(const Leaf& stored, const std::string& expected) {
  const std::string subject = stored.name.empty() ? "it" : "its field " + stored.name;
  throw InputError(fmt::format("{} holds {}, which cannot be read as {}", subject, describe_leaf(stored), expected));
}

std::string list_fields(const std::vector<Leaf>& leaves) {
  if (leaves.size() == 1 && leaves[0].name.empty()) return "it is not a compound dataset";
  std::vector<std::string> names;
  names.reserve(leaves.size());
  for (const Leaf& leaf : leaves) names.push_back(leaf.name);
  return fmt::format("its fields are {}", join_strings(names));
}

/// The leaves of the named fields, in that order. The name of a nested record stands for all its leaves.
std::vector<Leaf> select_fields(const std::vector<Leaf>& leaves, const std::vector<std::string>& fields) {
  std::vector<Leaf> selected;
  for (const std::string& field : fields) {
    const std::size_t previous_count = selected.size();
    std::ranges::copy_if(leaves, std::back_inserter(selected), [&](const Leaf& leaf) { return leaf.name == field; });
    if (selected.size() > previous_count) continue;
    std::ranges::copy_if(leaves, std::back_inserter(selected), [&](const Leaf& leaf) {
      return leaf.name.starts_with(field + '.') || leaf.name.starts_with(field + '[');
    });
    if (selected.size() == previous_count)
      throw InputError(fmt::format("it has no field {}; {}", field, list_fields(leaves)));
  }
  return selected;
}

Conversion map_record(const Layout& element, const Layout& record, std::vector<std::string> fields) {
  const std::vector<Leaf> members = list_leaves(record);
  if (fields.empty()) {
    for (const Leaf& member : members) fields.push_back(member.name);
  }
  const std::vector<Leaf> stored = select_fields(list_leaves(element), fields);
  if (stored.size() != members.size()) {
    throw InputError(fmt::format("{} fields were selected for a record of {} members", stored.size(), members.size()));
  }
  Conversion conversion{get_size_bytes(element), get_size_bytes(record)};
  for (std::size_t index = 0; index < members.size(); ++index) {
    const Leaf& from = stored[index];
    const Leaf& to = members[index];
    const bool is_same_kind = to.type.is_number() ? from.type.is_number() : from.type.is_text();
    if (!is_same_kind || from.count != to.count) reject_type(from, describe_leaf(to));
    conversion.add({from.type, to.type, from.offset, to.offset, to.count});
  }
  return conversion;
}

/// Concatenates the scalars of `fields` in each element; if that is empty, all those of the kind of `target_type`.
Mapping map_scalars(const Layout& element, Scalar target_type, const std::vector<std::string>& fields) {
  const auto is_incompatible = [&](const Leaf& leaf) {
    return target_type.is_number() ? !leaf.type.is_number() : !leaf.type.is_text();
  };
  const std::string target_description = describe_leaf({.type = target_type});
  const std::vector<Leaf> all = list_leaves(element);
  std::vector<Leaf> leaves = fields.empty() ? all : select_fields(all, fields);
  if (fields.empty() && element.kind == Kind::record) std::erase_if(leaves, is_incompatible);
  if (leaves.empty()) throw InputError(fmt::format("no field holds {}; {}", target_description, list_fields(all)));

  Mapping mapping{{get_size_bytes(element), 0}};
  for (const Leaf& leaf : leaves) {
    if (is_incompatible(leaf)) reject_type(leaf, target_description);
    mapping.conversion.add({leaf.type, target_type, leaf.offset, mapping.conversion.to_bytes, leaf.count});
    mapping.conversion.to_bytes += leaf.count * target_type.bytes;
    for (std::size_t index = 0; element.kind == Kind::record && index < leaf.count; ++index) {
      mapping.names.push_back(leaf.count == 1 ? leaf.name : fmt::format("{}[{}]", leaf.name, index));
    }
  }
  return mapping;
}

/// Makes a conversion of whole rows from one of elements.
Mapping select_columns(const Mapping& all, Scalar target_type, std::uint64_t row_elements,
                       const std::vector<std::size_t>& columns) {
  const Conversion& element = all.conversion;
  const std::size_t scalars_per_element = element.to_bytes / target_type.bytes;
  Mapping selected{{element.from_bytes * row_elements, 0}};
  for (const std::size_t column : columns) {
    const std::size_t target_offset = column % scalars_per_element * target_type.bytes;
    const ScalarMapping& source =
        *(std::ranges::upper_bound(element.mappings, target_offset, {}, &ScalarMapping::to_offset) - 1);
    const std::size_t source_offset =
        source.from_offset + (target_offset - source.to_offset) / target_type.bytes * source.from.bytes;
    selected.conversion.add({source.from, target_type,
                             column / scalars_per_element * element.from_bytes + source_offset,
                             selected.conversion.to_bytes});
    selected.conversion.to_bytes += target_type.bytes;
    if (!all.names.empty()) selected.names.push_back(all.names[column]);
  }
  return selected;
}

}  // namespace

Mapping map_elements(const Layout& element, std::uint64_t row_elements, const Target& target,
                     const std::vector<std::string>& fields) {
  const Layout& layout = target.layout;
  if (layout.kind == Kind::record) return {map_record(element, layout, fields)};

  const Scalar target_type{layout.kind, layout.item_bytes};
  Mapping mapping = map_scalars(element, target_type, fields);
  if (row_elements != 1) mapping.names.clear();
  const std::uint64_t width = mapping.conversion.to_bytes / target_type.bytes * row_elements;
  if (!layout.shape.empty() && width != compute_product(layout.shape)) {
    throw InputError(
        fmt::format("its rows hold {} values, and the array read holds {}", width, compute_product(layout.shape)));
  }
  if (!target.choose_columns) return mapping;
  return select_columns(mapping, target_type, row_elements, target.choose_columns(mapping.names, width));
}

Conversion make_packing_conversion(const Layout& layout) { return map_record(layout, remove_padding(layout), {}); }

}  // namespace rekindle::hdf5
