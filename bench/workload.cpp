#include "workload.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <filesystem>
#include <fstream>
#include <set>
#include <vector>

namespace bench {
namespace {

std::map<std::string, Workload>& get_registry() {
  static std::map<std::string, Workload> registry;
  return registry;
}

std::string digest_parts(const std::string& directory) {
  std::set<std::filesystem::path> parts;
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    if (entry.path().filename().string().starts_with("part-")) parts.insert(entry.path());
  }
  std::vector<char> buffer(1 << 20);
  std::int64_t bytes = 0;
  uLong crc = 0;
  for (const auto& part : parts) {
    for (std::ifstream file(part, std::ios::binary); file.read(buffer.data(), std::ssize(buffer)).gcount() > 0;) {
      crc = crc32_z(crc, reinterpret_cast<const Bytef*>(buffer.data()), file.gcount());
      bytes += file.gcount();
    }
  }
  return fmt::format("bytes={} crc32={:08x}", bytes, crc);
}

}  // namespace

Registration::Registration(const char* name, Workload workload) { get_registry().emplace(name, workload); }

const std::map<std::string, Workload>& get_workloads() { return get_registry(); }

Digest Run::make_output_digest() const {
  return [directory = output_directory] { return digest_parts(directory); };
}

Digest make_count_digest(std::uint64_t count) {
  return [count] { return std::to_string(count); };
}

}  // namespace bench
