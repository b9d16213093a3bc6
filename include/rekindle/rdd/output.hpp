#pragma once

#include <rekindle/detail/io/object_file.hpp>
#include <rekindle/detail/operators/text_output.hpp>

namespace rekindle::rdd {

/// Actions that write one file per partition to a new directory, which appears atomically. They throw `InputError` if
/// `path` exists. Of more than 64 partitions, consecutive small ones share a file, unless `--partitions` or a custom
/// partitioner is used.
template <class T>
class Output {
 public:
  /// Writes each record as a line, with tabs between its fields.
  void save_as_text_file(this const Rdd<T>& self, const std::string& path, CallSite site = {}) {
    detail::save_impl<detail::SaveText<T>>("save_as_text_file", site, self.node(), path);
  }
  /// Writes the records in the checksummed binary format that `Context::object_file` reads.
  void save_as_object_file(this const Rdd<T>& self, const std::string& path, CallSite site = {}) {
    detail::save_impl<detail::SaveObjects<T>>("save_as_object_file", site, self.node(), path);
  }
};

}  // namespace rekindle::rdd
