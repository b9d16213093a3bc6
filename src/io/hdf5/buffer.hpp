#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <new>
#include <span>

namespace rekindle::hdf5 {

/// Reused, uninitialised memory that is aligned for any record.
class Buffer {
 public:
  std::byte* data() const { return data_.get(); }

  /// Reallocation discards the contents.
  std::byte* reserve(std::size_t bytes) {
    if (bytes > capacity_) {
      data_.reset(static_cast<std::byte*>(::operator new(bytes, alignment)));
      capacity_ = bytes;
    }
    return data();
  }

 private:
  static constexpr std::align_val_t alignment{64};
  struct Free {
    void operator()(std::byte* data) const { ::operator delete(data, alignment); }
  };

  std::unique_ptr<std::byte, Free> data_;
  std::size_t capacity_ = 0;
};

/// Fills `bytes` with copies of its first `element_bytes`.
inline void repeat_first_element(std::span<std::byte> bytes, std::size_t element_bytes) {
  for (std::size_t filled = element_bytes; filled < bytes.size(); filled *= 2) {
    std::memcpy(bytes.data() + filled, bytes.data(), std::min(filled, bytes.size() - filled));
  }
}

}  // namespace rekindle::hdf5
