#include "execution/loaded_objects.hpp"

#include <link.h>
#include <xxhash.h>

#include <bit>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <span>

namespace rekindle::detail {
namespace {

std::string_view get_segment(const dl_phdr_info& object, const ElfW(Phdr) & header) {
  return {std::bit_cast<const char*>(object.dlpi_addr + header.p_vaddr), header.p_filesz};
}

/// Empty if the object has none.
std::string_view find_build_id(const dl_phdr_info& object) {
  for (const auto& header : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
    if (header.p_type != PT_NOTE || header.p_align != 4) continue;
    for (std::string_view notes = get_segment(object, header); notes.size() >= sizeof(ElfW(Nhdr));) {
      ElfW(Nhdr) note;
      std::memcpy(&note, notes.data(), sizeof note);
      const std::size_t description_offset = sizeof note + (note.n_namesz + 3) / 4 * 4;
      if (note.n_type == NT_GNU_BUILD_ID) return notes.substr(description_offset, note.n_descsz);
      notes.remove_prefix(std::min<std::size_t>(notes.size(), description_offset + (note.n_descsz + 3) / 4 * 4));
    }
  }
  return {};
}

std::uint64_t compute_object_digest(const dl_phdr_info& object) {
  if (const std::string_view id = find_build_id(object); !id.empty()) return XXH3_64bits(id.data(), id.size());
  // Read from the file, because touching the mapped pages would add them all to the resident set.
  std::ifstream file(*object.dlpi_name != 0 ? object.dlpi_name : "/proc/self/exe");
  std::string buffer(64 << 10, 0);
  std::uint64_t digest = 0;
  for (const auto& header : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
    if (header.p_type != PT_LOAD) continue;
    file.seekg(static_cast<std::streamoff>(header.p_offset));
    for (std::size_t offset = 0; offset < header.p_filesz; offset += buffer.size()) {
      file.read(buffer.data(), static_cast<std::streamsize>(std::min(buffer.size(), header.p_filesz - offset)));
      digest = XXH3_64bits_withSeed(buffer.data(), file.gcount(), digest);
    }
  }
  return digest;
}

template <class Visit>
void for_each_object(Visit visit) {
  const auto call = [](dl_phdr_info* object, std::size_t, void* state) {
    (*static_cast<Visit*>(state))(*object);
    return 0;
  };
  dl_iterate_phdr(call, &visit);
}

const std::vector<std::string> linked_object_paths = [] {
  std::vector<std::string> paths;
  for_each_object([&](const dl_phdr_info& object) { paths.emplace_back(object.dlpi_name); });
  return paths;
}();

}  // namespace

std::vector<LoadedObject> list_loaded_objects(const std::function<bool(const std::string&)>& is_included) {
  const char* const preload = std::getenv("LD_PRELOAD");
  std::vector<LoadedObject> objects;
  for_each_object([&](const dl_phdr_info& object) {
    const std::filesystem::path path = object.dlpi_name;
    // The kernel's vDSO has a name without a directory.
    const bool is_library = path.has_parent_path() && (!preload || !std::strstr(preload, path.filename().c_str()));
    if ((path.empty() || is_library) && is_included(path)) objects.push_back({path, compute_object_digest(object)});
  });
  return objects;
}

const std::vector<std::string>& get_linked_object_paths() { return linked_object_paths; }

}  // namespace rekindle::detail
