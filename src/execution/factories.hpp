#pragma once

#include <rekindle/detail/execution/node.hpp>

namespace rekindle::detail {

Factory get_factory(std::uint32_t ordinal);
/// The mangled name of the operator's type, which unlike its ordinal survives most rebuilds.
const char* get_factory_type_name(std::uint32_t ordinal);
/// The stored identity of a factory. Types that are private to different files can share a name.
struct FactoryName {
  std::string type_name;
  std::uint32_t duplicate_index = 0;
};
FactoryName get_factory_name(std::uint32_t ordinal);
/// Throws `InputError` if this program has no such type.
std::uint32_t find_factory(const FactoryName& name);
/// Equal on two ranks only if they run the same program and libraries, so that they agree on what each ordinal means.
std::uint64_t compute_program_identity();

}  // namespace rekindle::detail
