#pragma once

#include <rekindle/detail/execution/node.hpp>

namespace rekindle {

/// A bound argument that is no part of a checkpoint's identity. Use it for a value that changes no result and may
/// differ when the job is resumed, such as a scratch path or a cache size.
template <class T>
class Transient {
 public:
  Transient() = default;
  /// Wraps `value`.
  Transient(T value) : value_(std::move(value)) {}

  /// The wrapped value.
  const T& operator*() const { return value_; }
  /// Accesses a member of the value.
  const T* operator->() const { return &value_; }

  /// For serialization.
  void save(detail::OutputArchive& archive) const {
    if (!detail::omit_transient_value()) archive(detail::to_bytes(value_));
  }
  /// For serialization.
  void load(detail::InputArchive& archive) {
    std::string bytes;
    archive(bytes);
    value_ = detail::from_bytes<T>(bytes);
  }

 private:
  T value_{};
};

}  // namespace rekindle
