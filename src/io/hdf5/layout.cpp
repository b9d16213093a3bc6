#include "io/hdf5/layout.hpp"

#include <algorithm>
#include <rekindle/error.hpp>

namespace rekindle::hdf5 {
namespace {

void add_leaves(const Layout& layout, const std::string& name, std::size_t offset, std::vector<Leaf>& leaves) {
  const std::size_t count = compute_product(layout.shape);
  if (layout.kind != Kind::record) {
    leaves.push_back({name, {layout.kind, layout.item_bytes, layout.swapped}, offset, count});
    return;
  }
  for (std::size_t index = 0; index < count; ++index) {
    std::string prefix = layout.shape.empty() ? name : name + "[" + std::to_string(index) + "]";
    if (!prefix.empty()) prefix += '.';
    for (const Layout& member : layout.members) {
      add_leaves(member, prefix + member.name, offset + index * layout.item_bytes + member.offset, leaves);
    }
  }
}

}  // namespace

std::uint64_t compute_product(std::span<const std::uint64_t> factors) {
  std::uint64_t result = 1;
  for (const std::uint64_t factor : factors) {
    if (__builtin_mul_overflow(result, factor, &result)) throw InputError("an array's size does not fit in 64 bits");
  }
  return result;
}

std::size_t get_size_bytes(const Layout& layout) { return layout.item_bytes * compute_product(layout.shape); }

std::vector<Leaf> list_leaves(const Layout& layout) {
  std::vector<Leaf> leaves;
  add_leaves(layout, "", 0, leaves);
  return leaves;
}

bool has_text_pointers(const Layout& layout) {
  return layout.kind == Kind::text_pointer || std::ranges::any_of(layout.members, has_text_pointers);
}

Layout remove_padding(Layout layout) {
  if (layout.kind != Kind::record) return layout;
  layout.item_bytes = 0;
  for (Layout& member : layout.members) {
    member = remove_padding(std::move(member));
    member.offset = layout.item_bytes;
    layout.item_bytes += get_size_bytes(member);
  }
  return layout;
}

}  // namespace rekindle::hdf5
