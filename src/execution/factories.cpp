#include "execution/factories.hpp"

#include <rekindle/detail/serialization/keys.hpp>

#include "common/input_log.hpp"
#include "execution/loaded_objects.hpp"

namespace rekindle::detail {
namespace {

std::vector<std::pair<Factory, const char*>>& get_factories() {
  static auto* const factories = new std::vector<std::pair<Factory, const char*>>;
  return *factories;
}

/// The `encode_code` in progress on this thread.
struct Encoding {
  std::vector<NodePtr> uses;
  bool has_transient_values = false;
  bool omits_transient_values = false;
};
thread_local Encoding* current_encoding = nullptr;

}  // namespace

std::uint32_t register_factory(Factory factory, const char* type_name) {
  get_factories().emplace_back(factory, type_name);
  return static_cast<std::uint32_t>(get_factories().size() - 1);
}

Factory get_factory(std::uint32_t ordinal) { return get_factories().at(ordinal).first; }
const char* get_factory_type_name(std::uint32_t ordinal) { return get_factories().at(ordinal).second; }

FactoryName get_factory_name(std::uint32_t ordinal) {
  FactoryName name{get_factory_type_name(ordinal)};
  for (std::uint32_t other = 0; other < ordinal; ++other)
    name.duplicate_index += name.type_name == get_factory_type_name(other);
  return name;
}

std::uint32_t find_factory(const FactoryName& name) {
  for (std::uint32_t ordinal = 0, match_count = 0; ordinal < get_factories().size(); ++ordinal) {
    if (name.type_name == get_factory_type_name(ordinal) && match_count++ == name.duplicate_index) return ordinal;
  }
  throw InputError("the checkpoint needs a partitioner that is not in this build: " + name.type_name);
}

std::uint64_t compute_program_identity() {
  std::uint64_t hash = 0;
  for (const auto& [factory, name] : get_factories()) hash = hash_bytes(name, std::strlen(name), hash);
  // The system's own libraries differ between hosts whenever those are updated at different times.
  const auto is_included = [](const std::string& path) {
    return !path.starts_with("/lib") && !path.starts_with("/usr/lib") &&
           std::ranges::contains(get_linked_object_paths(), path);
  };
  for (const LoadedObject& object : list_loaded_objects(is_included)) hash = mix_bits(hash ^ object.digest);
  return hash;
}

void record_value_use(const NodePtr& node) {
  if (current_encoding != nullptr && !std::ranges::contains(current_encoding->uses, node))
    current_encoding->uses.push_back(node);
}

bool omit_transient_value() {
  if (current_encoding == nullptr) return false;
  current_encoding->has_transient_values = true;
  return current_encoding->omits_transient_values;
}

Code encode_code(std::uint32_t factory, const void* spec, std::string (*encode)(const void* spec)) {
  Encoding encoding;
  const struct Restore {
    Encoding* outer;
    ~Restore() { current_encoding = outer; }
  } restore{std::exchange(current_encoding, &encoding)};
  Code code{factory, encode(spec)};
  if (encoding.has_transient_values && input_listener != nullptr) {
    encoding.omits_transient_values = true;
    code.identity_bytes = encode(spec);
  }
  code.uses = std::move(encoding.uses);
  return code;
}

}  // namespace rekindle::detail
