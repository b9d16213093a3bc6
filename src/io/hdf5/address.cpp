#include "io/hdf5/address.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <ranges>
#include <rekindle/error.hpp>
#include <rekindle/parse_number.hpp>

namespace rekindle::hdf5 {
namespace {

bool has_extension(const std::string& path, std::initializer_list<std::string_view> choices) {
  std::string extension = std::filesystem::path(path).extension();
  for (char& character : extension) character = static_cast<char>(std::tolower(static_cast<unsigned char>(character)));
  return std::ranges::find(choices, extension) != choices.end();
}

bool has_hdf5_extension(const std::string& path) {
  return has_netcdf_extension(path) || has_extension(path, {".h5", ".hdf5", ".hdf", ".he5"});
}

AxisSlice parse_slice(std::string_view text) {
  const auto make_syntax_error = [&] {
    return InputError("invalid slice '" + std::string(text) +
                      "': expected INDEX or BEGIN:END[:STEP], with no negative number");
  };
  if (text.empty()) throw make_syntax_error();
  AxisSlice slice;
  const std::array numbers{&slice.begin, &slice.end, &slice.step};
  std::size_t part_count = 0;
  for (const auto part : std::views::split(text, ':')) {
    if (part_count == numbers.size()) throw make_syntax_error();
    std::uint64_t& number = *numbers[part_count++];
    if (part.empty()) continue;
    const auto parsed = parse_number<std::uint64_t>({part.begin(), part.end()});
    if (!parsed) throw make_syntax_error();
    number = *parsed;
  }
  if (part_count == 1) slice.end = slice.begin + 1;
  return slice;
}

/// Removes a trailing `[0:10, ::2]` from the name. Other text in brackets is part of the name.
std::vector<AxisSlice> remove_slab_suffix(std::string& object) {
  const std::size_t open = object.rfind('[');
  if (open == std::string::npos || !object.ends_with(']')) return {};
  std::string slab_text = object.substr(open + 1, object.size() - open - 2);
  if (slab_text.find_first_not_of("0123456789:,- ") != std::string::npos) return {};
  std::erase(slab_text, ' ');
  object.resize(open);
  std::vector<AxisSlice> slab;
  for (const auto part : std::views::split(slab_text, ',')) slab.push_back(parse_slice({part.begin(), part.end()}));
  return slab;
}

}  // namespace

bool has_netcdf_extension(const std::string& path) { return has_extension(path, {".nc", ".nc4"}); }

Address parse_address(const std::string& spec) {
  std::error_code ignored_error;
  if (std::filesystem::exists(spec, ignored_error)) return {.files = spec};
  std::size_t colon = spec.find(':');
  while (colon != std::string::npos && !has_hdf5_extension(spec.substr(0, colon))) colon = spec.find(':', colon + 1);
  if (colon == std::string::npos) colon = spec.rfind(":/");
  if (colon == std::string::npos) return {.files = spec};

  Address address{.files = spec.substr(0, colon), .object = spec.substr(colon + 1)};
  address.slab = remove_slab_suffix(address.object);
  if (!address.object.starts_with('/')) address.object.insert(0, 1, '/');
  return address;
}

}  // namespace rekindle::hdf5
