#pragma once

#include <sys/mman.h>

#include <new>
#include <span>

namespace bench {

/// Zeroed plain data on huge pages, for the programs that Rekindle is measured against.
template <class T>
class HugeArray : public std::span<T> {
 public:
  explicit HugeArray(std::size_t count) : std::span<T>(allocate(count), count) {}
  HugeArray(const HugeArray&) = delete;
  HugeArray& operator=(const HugeArray&) = delete;
  ~HugeArray() { munmap(this->data(), this->size_bytes() + 1); }

 private:
  static T* allocate(std::size_t count) {
    const std::size_t bytes = count * sizeof(T) + 1;  // never empty
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    madvise(memory, bytes, MADV_HUGEPAGE);
    return static_cast<T*>(memory);
  }
};

}  // namespace bench
