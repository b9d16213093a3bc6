#pragma once

#include <string>
#include <string_view>
#include <vector>

// Lists in error messages. <fmt/ranges.h> would instantiate fmt's formatters here instead of using its compiled ones.
namespace rekindle::hdf5 {

inline std::string join_strings(const std::vector<std::string>& items, std::string_view separator = ", ") {
  std::string text;
  for (const std::string& item : items) {
    if (&item != items.data()) text += separator;
    text += item;
  }
  return text;
}

/// A shape or an index, as "[3, 2]".
template <class Integer>
std::string format_shape(const std::vector<Integer>& shape) {
  std::string text = "[";
  for (const Integer length : shape) text.append(text.size() > 1 ? ", " : "").append(std::to_string(length));
  return text + ']';
}

}  // namespace rekindle::hdf5
