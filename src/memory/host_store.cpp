// The store is a sparse memfd, in which the hash of an array selects its slot. A slot holds a header page and then the
// array's whole pages. Processes coordinate only by locks on open file descriptions, which the kernel releases when a
// process dies. A mapping keeps its description open, so it also keeps its slot locked.
#include "memory/host_store.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <rekindle/detail/memory/host_sharing.hpp>
#include <rekindle/detail/serialization/keys.hpp>

#include "common/posix.hpp"
#include "common/testing.hpp"
#include "memory/buffer_pool.hpp"

namespace rekindle::detail {
namespace {

constexpr std::size_t min_shared_bytes = 4 << 20;
constexpr off_t slot_bytes = off_t{1} << 40;
constexpr std::uint64_t slot_count = 1 << 22;
/// The bytes of a slot that serve as locks. Each user holds the first shared, and the writer holds the second.
constexpr off_t user_lock_offset = 0;
constexpr off_t writer_lock_offset = 1;

/// Empty if sharing is disabled.
std::string& get_store_path() {
  static auto* const path = new std::string;
  return *path;
}

std::size_t get_system_page_bytes() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

std::span<char> get_whole_pages(std::span<char> bytes) {
  const std::size_t page_bytes = get_system_page_bytes();
  const std::size_t head_bytes = std::min(bytes.size(), -reinterpret_cast<std::uintptr_t>(bytes.data()) % page_bytes);
  return bytes.subspan(head_bytes, (bytes.size() - head_bytes) / page_bytes * page_bytes);
}

/// A new open file description of the store. If opening fails, so does every operation.
class StoreHandle {
 public:
  StoreHandle() : descriptor_(open(get_store_path().c_str(), O_RDWR | O_CLOEXEC)) {}
  StoreHandle(const StoreHandle&) = delete;
  ~StoreHandle() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  /// Frees each slot that has no user, including those whose last user has died.
  void free_unused_slots() const {
    for (off_t offset = 0; (offset = lseek(descriptor_, offset, SEEK_DATA)) >= 0; offset += slot_bytes) {
      offset -= offset % slot_bytes;
      if (!set_lock(F_OFD_SETLK, F_WRLCK, offset + user_lock_offset)) continue;
      fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, slot_bytes);
      set_lock(F_OFD_SETLK, F_UNLCK, offset + user_lock_offset);
    }
  }

  /// Maps the slot for `content` over `pages`, and fills it first if it is empty. Returns false, with `pages`
  /// unchanged, on an error or a hash collision.
  bool map_content(std::span<char> pages, const char* content) const {
    const off_t slot_offset = static_cast<off_t>(hash_bytes(content, pages.size(), 0) % slot_count) * slot_bytes;
    const off_t content_offset = slot_offset + static_cast<off_t>(get_system_page_bytes());
    if (!set_lock(F_OFD_SETLKW, F_RDLCK, slot_offset + user_lock_offset)) return false;
    if (!set_lock(F_OFD_SETLKW, F_WRLCK, slot_offset + writer_lock_offset)) return false;
    // The header is the content's size. It is written last, so the next user replaces a dead writer's partial copy.
    std::uint64_t stored_bytes = 0;
    if (pread(descriptor_, &stored_bytes, sizeof stored_bytes, slot_offset) < 0) return false;
    if (stored_bytes == 0) {
      stored_bytes = pages.size();
      if (!write_all({content, pages.size()}, content_offset)) return false;
      testing::reach_fault_point("share-broadcast");
      if (!write_all({reinterpret_cast<const char*>(&stored_bytes), sizeof stored_bytes}, slot_offset)) return false;
    }
    set_lock(F_OFD_SETLK, F_UNLCK, slot_offset + writer_lock_offset);
    if (stored_bytes != pages.size()) return false;

    void* const mapping = mmap(nullptr, pages.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE, descriptor_, content_offset);
    if (mapping == MAP_FAILED) return false;
    if (std::memcmp(mapping, content, pages.size()) == 0 &&
        mremap(mapping, pages.size(), pages.size(), MREMAP_MAYMOVE | MREMAP_FIXED, pages.data()) != MAP_FAILED)
      return true;
    munmap(mapping, pages.size());
    return false;
  }

 private:
  bool set_lock(int command, short type, off_t offset) const {
    struct flock lock{};
    lock.l_type = type;
    lock.l_start = offset;
    lock.l_len = 1;
    return retry_on_eintr([&] { return fcntl(descriptor_, command, &lock); }) == 0;
  }

  bool write_all(std::span<const char> bytes, off_t offset) const {
    while (!bytes.empty()) {
      const ssize_t count = retry_on_eintr([&] { return pwrite(descriptor_, bytes.data(), bytes.size(), offset); });
      if (count <= 0) return false;
      bytes = bytes.subspan(count);
      offset += count;
    }
    return true;
  }

  const int descriptor_;
};

}  // namespace

void set_host_store(int descriptor) {
  // A write at a slot's offset would exceed any finite limit, and raise SIGXFSZ.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY)
    get_store_path() = fmt::format("/proc/self/fd/{}", descriptor);
}

bool should_share_on_host(std::size_t size_bytes) {
  return size_bytes >= min_shared_bytes && size_bytes < slot_bytes / 2 && !get_store_path().empty();
}

void discard_pages(std::span<char> bytes) {
  const std::span<char> pages = get_whole_pages(bytes);
  madvise(pages.data(), pages.size(), MADV_DONTNEED);
}

SharedMapping copy_with_sharing(char* destination, std::span<const char> source) {
  buffer_pool::unmap_on_release(source.data());
  const std::span<char> pages = get_whole_pages({destination, source.size()});
  const auto head_bytes = static_cast<std::size_t>(pages.data() - destination);
  if (!StoreHandle().map_content(pages, source.data() + head_bytes)) {
    StoreHandle().free_unused_slots();
    std::ranges::copy(source, destination);
    return nullptr;
  }
  std::ranges::copy(source.first(head_bytes), destination);
  std::ranges::copy(source.subspan(head_bytes + pages.size()), pages.data() + pages.size());
  return {pages.data(), [size_bytes = pages.size()](void* address) {
            // If this fails, the private file mapping remains, which is valid memory too.
            std::ignore =
                mmap(address, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
            StoreHandle().free_unused_slots();
          }};
}

}  // namespace rekindle::detail
