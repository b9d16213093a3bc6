// These members are not inline because they would instantiate Cereal's hash tables in every user's program.
#include <algorithm>
#include <rekindle/detail/serialization/archive.hpp>

namespace rekindle::detail {

OutputArchive::OutputArchive(char* destination, ArchiveLayout layout)
    : cereal::OutputArchive<OutputArchive, cereal::AllowEmptyClassElision>(this),
      destination_(destination),
      layout_(layout) {}

OutputArchive::~OutputArchive() = default;

OutputArchive& OutputArchive::operator()(std::string&& bytes) { return *this << bytes; }

void OutputArchive::write_sorted(std::vector<std::string>& elements) {
  std::ranges::sort(elements);
  *this << std::uint64_t{elements.size()};
  for (const std::string& element : elements) transfer(element.data(), element.size());
}

InputArchive::InputArchive(const char*& source)
    : cereal::InputArchive<InputArchive, cereal::AllowEmptyClassElision>(this), source_(source) {}

InputArchive::~InputArchive() = default;

InputArchive& InputArchive::operator()(std::string& bytes) { return *this >> bytes; }

}  // namespace rekindle::detail
