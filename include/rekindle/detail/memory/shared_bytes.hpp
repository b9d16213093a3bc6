#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace rekindle::detail {

/// Immutable bytes, which copies share.
struct SharedBytes {
  std::shared_ptr<const char> data;
  std::size_t size = 0;

  static SharedBytes from(std::string text) {
    const auto owner = std::make_shared<const std::string>(std::move(text));
    return {{owner, owner->data()}, owner->size()};
  }
  std::string_view view() const { return {data.get(), size}; }
};

}  // namespace rekindle::detail
