#include "transport/futex_notifier.hpp"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

#include "common/memory_file.hpp"

namespace rekindle::detail {

struct FutexNotifier::SharedState {
  enum State : std::uint32_t { idle, waiting, notified };
  std::atomic<State> state;
  std::atomic<int> attached_count;
};

FutexNotifier::FutexNotifier(int descriptor, std::string address)
    : shared_(static_cast<SharedState*>(
          mmap(nullptr, sizeof(SharedState), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0))),
      address_(std::move(address)) {
  check_shared_memory_call("mmap", shared_ != MAP_FAILED);
}

FutexNotifier FutexNotifier::create() {
  MemoryFile file = MemoryFile::create();
  check_shared_memory_call("ftruncate", ftruncate(file.descriptor, sizeof(SharedState)) == 0);
  return {file.descriptor, std::move(file.address)};
}

std::optional<FutexNotifier> FutexNotifier::attach(const std::string& address) {
  const int descriptor = MemoryFile::open(address);
  if (descriptor < 0) return {};
  FutexNotifier notifier(descriptor, address);
  close(descriptor);
  ++notifier.shared_->attached_count;
  return notifier;
}

int FutexNotifier::get_attached_count() const { return shared_->attached_count; }

void FutexNotifier::notify() const {
  if (shared_->state.exchange(SharedState::notified) == SharedState::waiting)
    syscall(SYS_futex, &shared_->state, FUTEX_WAKE, 1);
}

void FutexNotifier::wait(double timeout_seconds) const {
  const auto nanoseconds = static_cast<long>(timeout_seconds * 1e9);
  const timespec timeout{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
  if (auto expected = SharedState::idle; shared_->state.compare_exchange_strong(expected, SharedState::waiting)) {
    syscall(SYS_futex, &shared_->state, FUTEX_WAIT, SharedState::waiting, &timeout);
  }
  shared_->state = SharedState::idle;
}

}  // namespace rekindle::detail
