#include "transport/futex_notifier.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>

namespace rekindle::detail {
namespace {

/// Exceeds the test's timeout, so that a lost notification fails the test.
constexpr double wait_timeout_seconds = 3600;

TEST(FutexNotifier, LosesNoNotification) {
  const FutexNotifier notifier = FutexNotifier::create();
  const FutexNotifier attached = FutexNotifier::attach(notifier.get_address()).value();
  EXPECT_EQ(notifier.get_attached_count(), 1);
  std::atomic<int> sent_count = 0;
  std::atomic<int> received_count = 0;
  const std::jthread sender([&] {
    for (int message = 1; message <= 2000; ++message) {
      sent_count = message;
      attached.notify();
      while (received_count != message) std::this_thread::yield();
    }
  });
  while ((received_count = sent_count.load()) != 2000) notifier.wait(wait_timeout_seconds);
}

TEST(FutexNotifier, AttachRejectsAddressWithAnotherName) {
  const FutexNotifier notifier = FutexNotifier::create();
  const std::string path = notifier.get_address().substr(0, notifier.get_address().find(' '));
  EXPECT_FALSE(FutexNotifier::attach(path + " rekindle-0123456789abcdef"));
  EXPECT_EQ(notifier.get_attached_count(), 0);
}

}  // namespace
}  // namespace rekindle::detail
