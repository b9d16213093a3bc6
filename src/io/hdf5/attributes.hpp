#pragma once

#include <map>
#include <optional>
#include <rekindle/hdf5_types.hpp>
#include <string>

#include "io/hdf5/library.hpp"
#include "io/hdf5/metadata.hpp"

// Callers hold a `LibraryLock`.
namespace rekindle::hdf5 {

/// Nothing if the attribute is absent, or holds neither numbers nor strings.
[[gnu::cold]] std::optional<StoredAttribute> read_attribute(hid_t object, const std::string& name);
[[gnu::cold]] std::map<std::string, Attribute> read_attributes(hid_t object);

/// Replaces an attribute of the same name.
[[gnu::cold]] void write_attribute(hid_t object, const std::string& name, const Attribute& value);

}  // namespace rekindle::hdf5
