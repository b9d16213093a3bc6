#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <bit>
#include <rekindle/error.hpp>
#include <rekindle/function.hpp>

#include "execution/loaded_objects.hpp"

// A function that a shared library exports is identified by its symbol: hosts may have different builds of a system
// library, and the loader selects the implementation of an indirect function, such as `sin`, by processor model. Any
// other function is identified by the digest of its executable or library, and its offset there.
namespace rekindle::detail {
namespace {

/// Returns the table that the entry `tag` of the dynamic section points to, or null if there is no such entry.
template <class Entry>
const Entry* find_dynamic_table(const link_map& object, ElfW(Sxword) tag) {
  for (const ElfW(Dyn)* entry = object.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag != tag) continue;
    // The loader relocates these entries only on architectures whose dynamic section is writable.
    const ElfW(Addr) address = entry->d_un.d_ptr;
    return std::bit_cast<const Entry*>(address < object.l_addr ? object.l_addr + address : address);
  }
  return nullptr;
}

/// Returns the size of the dynamic symbol table, which only its hash table records.
std::size_t count_dynamic_symbols(const link_map& object) {
  if (const auto* table = find_dynamic_table<std::uint32_t>(object, DT_HASH)) return table[1];
  const auto* table = find_dynamic_table<std::uint32_t>(object, DT_GNU_HASH);
  if (table == nullptr) return 0;
  const std::uint32_t first_hashed_symbol = table[1];
  const std::span buckets(table + 4 + table[2] * (sizeof(ElfW(Addr)) / sizeof *table), table[0]);
  const std::uint32_t* const chains = buckets.data() + buckets.size();
  std::uint32_t symbol = std::ranges::max(buckets);
  if (symbol < first_hashed_symbol) return first_hashed_symbol;
  while ((chains[symbol - first_hashed_symbol] & 1) == 0) ++symbol;  // the low bit marks the end of a chain
  return symbol + 1;
}

/// Returns the lexicographically first name exported by `object` that resolves to `address`, or an empty string.
std::string find_exported_name(const link_map& object, const void* address) {
  const auto* symbols = find_dynamic_table<ElfW(Sym)>(object, DT_SYMTAB);
  const auto* names = find_dynamic_table<char>(object, DT_STRTAB);
  // Aliases with a leading underscore are private to the library, and so less stable between its versions.
  const auto get_order = [](std::string_view name) { return std::pair(name.starts_with('_'), name); };
  std::string_view best_name;
  for (const ElfW(Sym) & symbol : std::span(symbols, count_dynamic_symbols(object))) {
    const bool is_indirect = ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC;
    const bool is_at_address = object.l_addr + symbol.st_value == std::bit_cast<ElfW(Addr)>(address);
    if (symbol.st_shndx == SHN_UNDEF || !(is_indirect || is_at_address)) continue;
    const char* const name = names + symbol.st_name;
    if (!best_name.empty() && get_order(best_name) <= get_order(name)) continue;
    if (dlsym(RTLD_DEFAULT, name) == address) best_name = name;
  }
  return std::string(best_name);
}

/// Returns the load address of the object whose digest is `digest`.
std::optional<ElfW(Addr)> find_load_address(std::uint64_t digest) {
  // Most functions are in the executable, and the digest of a library without a build id is expensive.
  for (const bool is_executable : {true, false}) {
    const auto is_included = [&](const std::string& path) { return path.empty() == is_executable; };
    for (const LoadedObject& object : list_loaded_objects(is_included)) {
      if (object.digest != digest) continue;
      void* const handle = dlopen(is_executable ? nullptr : object.path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
      if (handle == nullptr) continue;
      link_map* map = nullptr;
      const std::optional address =
          dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? std::optional(map->l_addr) : std::nullopt;
      dlclose(handle);
      return address;
    }
  }
  return std::nullopt;
}

}  // namespace

FunctionAddress::FunctionAddress(Pointer pointer) : pointer_(pointer) {
  if (pointer == nullptr) throw InputError("the function is a null pointer");
  const auto* const address = reinterpret_cast<const void*>(pointer);
  Dl_info info;
  void* map = nullptr;
  if (dladdr1(address, &info, &map, RTLD_DL_LINKMAP) == 0) {
    throw InputError(fmt::format("the function at {} is in neither the executable nor a shared library", address));
  }
  const link_map& object = *static_cast<const link_map*>(map);
  const std::string_view object_path = object.l_name;
  if (!object_path.empty()) symbol_ = find_exported_name(object, address);
  if (!symbol_.empty()) return;

  const auto matches = list_loaded_objects([&](const std::string& path) { return path == object_path; });
  if (matches.empty()) {
    throw InputError(
        fmt::format("the function at {} is private to {}, which is not part of the program; call it from "
                    "a lambda instead",
                    address, object_path));
  }
  object_digest_ = matches.front().digest;
  offset_ = std::bit_cast<ElfW(Addr)>(address) - object.l_addr;
}

void FunctionAddress::save(OutputArchive& archive) const { archive(symbol_, object_digest_, offset_); }

void FunctionAddress::load(InputArchive& archive) {
  archive(symbol_, object_digest_, offset_);
  constexpr const char* remedy =
      "link the program to the library, or load it in the on_each_worker argument of rk::run";
  if (!symbol_.empty()) {
    pointer_ = reinterpret_cast<Pointer>(dlsym(RTLD_DEFAULT, symbol_.c_str()));
    if (pointer_ == nullptr)
      throw Error(fmt::format("no library on this rank exports the function {}; {}", symbol_, remedy));
    return;
  }
  const auto load_address = find_load_address(object_digest_);
  if (!load_address) {
    throw Error(
        fmt::format("this rank has not loaded the executable or library with digest {:016x}, which contains the "
                    "function; {}",
                    object_digest_, remedy));
  }
  pointer_ = std::bit_cast<Pointer>(*load_address + offset_);
}

}  // namespace rekindle::detail
