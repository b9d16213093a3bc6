#pragma once

#include <cereal/cereal.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/set.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/tuple.hpp>
#include <cereal/types/unordered_map.hpp>
#include <cereal/types/unordered_set.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/vector.hpp>
#include <cstdint>
#include <cstring>
#include <rekindle/detail/serialization/scalars.hpp>

namespace rekindle::detail {

enum class ArchiveLayout : std::uint8_t {
  current,
  format_1,  ///< as in checkpoints of format version 1, which hold a digest of a loop's initial state
  canonical  ///< the same bytes for all values that are equal as keys; hashed and compared, never loaded
};

/// A Cereal archive over raw memory. With a null destination it only counts bytes.
class OutputArchive : public cereal::OutputArchive<OutputArchive, cereal::AllowEmptyClassElision> {
 public:
  explicit OutputArchive(char* destination, ArchiveLayout layout = ArchiveLayout::current);
  ~OutputArchive() override;

  using cereal::OutputArchive<OutputArchive, cereal::AllowEmptyClassElision>::operator();
  /// Equivalent to the inherited operator. The library's own classes call it, so it is precompiled.
  OutputArchive& operator()(std::string&& bytes);
  /// Sorts `elements`, and writes their count and their bytes.
  void write_sorted(std::vector<std::string>& elements);

  void transfer(const void* data, std::size_t size) {
    if (destination_ != nullptr && size > 0) std::memcpy(destination_ + size_, data, size);
    size_ += size;
  }
  /// As `transfer`, for `size` bytes that hold an array of T. Padding is written as zeros.
  template <class T>
  void transfer_array(const void* data, std::size_t size) {
    transfer(data, size);
    if constexpr (!std::is_void_v<T> && !std::has_unique_object_representations_v<T>) {
      if (destination_ == nullptr || size % sizeof(T) != 0) return;
      char* const bytes = destination_ + size_ - size;
      for (std::size_t offset = 0; offset < size; offset += sizeof(T)) clear_padding<T>(bytes + offset);
      if (layout_ != ArchiveLayout::canonical) return;
      for (std::size_t offset = 0; offset < size; offset += sizeof(T)) canonicalize_bytes<T>(bytes + offset);
    }
  }
  std::size_t size() const { return size_; }
  ArchiveLayout get_layout() const { return layout_; }

 private:
  char* destination_;
  ArchiveLayout layout_;
  std::size_t size_ = 0;
};

/// Reads what `OutputArchive` wrote and advances the caller's pointer.
class InputArchive : public cereal::InputArchive<InputArchive, cereal::AllowEmptyClassElision> {
 public:
  explicit InputArchive(const char*& source);
  ~InputArchive() override;

  using cereal::InputArchive<InputArchive, cereal::AllowEmptyClassElision>::operator();
  /// Equivalent to the inherited operator, but precompiled.
  InputArchive& operator()(std::string& bytes);

  void transfer(void* data, std::size_t size) {
    if (size > 0) std::memcpy(data, source_, size);
    source_ += size;
  }
  template <class T>
  void transfer_array(void* data, std::size_t size) {
    transfer(data, size);
  }

 private:
  const char*& source_;
};

template <class T>
concept Archive = std::is_same_v<T, OutputArchive> || std::is_same_v<T, InputArchive>;

template <Archive A, class T>
  requires std::is_arithmetic_v<T>
void serialize(A& archive, T& value) {
  archive.template transfer_array<std::remove_cv_t<T>>(&value, sizeof value);
}
template <Archive A, class T>
void serialize(A& archive, cereal::BinaryData<T>& binary) {
  using Pointee = std::remove_pointer_t<std::decay_t<T>>;
  archive.template transfer_array<std::remove_cv_t<std::remove_all_extents_t<Pointee>>>(binary.data, binary.size);
}
template <Archive A, class T>
void serialize(A& archive, cereal::NameValuePair<T>& named) {
  archive(named.value);
}
template <Archive A, class T>
void serialize(A& archive, cereal::SizeTag<T>& tag) {
  archive(tag.size);
}

/// The bytes by which a Cereal class is hashed and compared as a key.
template <class T>
std::string to_canonical_bytes(const T& value) {
  OutputArchive counter(nullptr, ArchiveLayout::canonical);
  counter(value);
  std::string bytes(counter.size(), 0);
  OutputArchive writer(bytes.data(), ArchiveLayout::canonical);
  writer(value);
  return bytes;
}

}  // namespace rekindle::detail

CEREAL_SETUP_ARCHIVE_TRAITS(rekindle::detail::InputArchive, rekindle::detail::OutputArchive)
