#pragma once

#include <rekindle/context.hpp>

namespace rekindle {

/// A parent of an RDD in its lineage.
struct Parent {
  std::uint64_t id;  ///< its `id()`
  std::string name;  ///< its `name()`
  bool shuffled;     ///< whether its records arrive by a shuffle
};

namespace detail {

std::vector<Parent> get_parents(const NodePtr& node);

}  // namespace detail

/// The mixins that make up `Rdd`.
namespace rdd {

/// The identity, partitions and lineage of an RDD. None of these runs a job.
template <class T>
class Inspection {
 public:
  /// Returns an identifier that is unique within the run, and equal for all handles to this RDD.
  std::uint64_t id(this const Rdd<T>& self) { return self.node()->id; }
  /// Returns the name that `set_name` assigned, or else that of the operation that created this RDD.
  std::string name(this const Rdd<T>& self) { return detail::get_node_info(self.node()).name; }
  /// Sets the name that reports and `to_debug_string` show, and returns this RDD.
  Rdd<T> set_name(this const Rdd<T>& self, std::string name) {
    detail::set_name(self.node(), std::move(name));
    return self;
  }
  /// Returns the driver's context. Throws `Error` inside a task.
  Context& context(this const Rdd<T>& self) { return detail::get_context(self.node()); }

  /// Returns the partition count.
  std::size_t get_num_partitions(this const Rdd<T>& self) { return self.node()->partitions; }
  /// Returns the indices of the partitions.
  std::vector<std::uint32_t> partitions(this const Rdd<T>& self) {
    std::vector<std::uint32_t> indices(self.node()->partitions);
    for (std::uint32_t index = 0; index < indices.size(); ++index) indices[index] = index;
    return indices;
  }
  /// Returns the host names, or "rank:N", that the source of `partition` prefers.
  std::vector<std::string> preferred_locations(this const Rdd<T>& self, std::uint32_t partition) {
    return detail::preferred_locations(self.node(), partition);
  }

  /// Returns the RDDs from which this one is computed.
  std::vector<Parent> dependencies(this const Rdd<T>& self) { return detail::get_parents(self.node()); }
  /// Returns the lineage as text, with each stage indented.
  std::string to_debug_string(this const Rdd<T>& self) { return detail::format_lineage(self.node()); }
};

}  // namespace rdd
}  // namespace rekindle
