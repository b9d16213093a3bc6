#include "transport/host_notifiers.hpp"

#include <utility>

namespace rekindle::detail {

HostNotifiers::HostNotifiers(int rank, const FutexNotifier& own_notifier, std::vector<std::string> addresses)
    : own_notifier_(own_notifier), addresses_(std::move(addresses)), notifiers_(addresses_.size()) {
  notifiers_[rank] = own_notifier;
  addresses_[rank].clear();
  find(0);
}

const FutexNotifier* HostNotifiers::find(int rank) {
  std::optional<FutexNotifier>& notifier = notifiers_[rank];
  if (!addresses_[rank].empty()) notifier = FutexNotifier::attach(std::exchange(addresses_[rank], {}));
  return notifier ? &*notifier : nullptr;
}

bool HostNotifiers::are_all_attached() const {
  const std::optional<FutexNotifier>& driver_notifier = notifiers_[0];
  return driver_notifier && driver_notifier->get_attached_count() == std::ssize(notifiers_) - 1;
}

}  // namespace rekindle::detail
