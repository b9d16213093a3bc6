#pragma once

#include <rekindle/detail/operators/emitting.hpp>
#include <rekindle/detail/operators/nodes.hpp>

// The operators for user-defined sources and RDDs.
namespace rekindle::detail {

/// Returns a node description with the partition count and the preferred locations that `custom` declares.
template <class Custom>
NodeSpec make_user_spec(const char* name, CallSite site, const Custom& custom) {
  NodeSpec spec{.name = name, .site = site, .partitions = custom.partitions()};
  if constexpr (requires { custom.preferred_locations(std::size_t{}); }) {
    for (std::size_t partition = 0; partition < spec.partitions; ++partition) {
      spec.preferred_locations.push_back(custom.preferred_locations(partition));
    }
  }
  return spec;
}

/// Returns the mapping of each partition to `get_parent_partitions(partition)`. Throws `Error` if one of those is not a
/// partition of `parent`.
Mapping make_listed_mapping(std::size_t partition_count, const NodePtr& parent,
                            FunctionRef<std::vector<std::size_t>(std::size_t)> get_parent_partitions);

/// Adapts a user's source, which has either `open(partition)` or `read(partition, emit)`.
template <class Source>
struct ReadSource {
  using T = typename Source::Record;
  Source source;

  CursorPtr<T> open(Scope& scope) const {
    if constexpr (requires { source.open(std::size_t{}); }) {
      return source.open(scope.partition);
    } else {
      return make_emitting_cursor<T>(scope.task, [this, &scope](Emit<T>& emit) {
        source.read(scope.partition, emit);
        return false;
      });
    }
  }
};

/// Adapts the argument of `Rdd::custom_rdd`.
template <class T, class Custom>
struct ComputeCustom {
  using U = typename Custom::Record;
  Custom custom;

  CursorPtr<U> open(Scope& scope) const {
    return make_emitting_cursor<U>(scope.task, [this, &scope](Emit<U>& emit) {
      std::vector<Records<T>> parents;
      for (const Scope::Source& source : scope.sources()) {
        parents.emplace_back(FromUntyped{}, open_source(scope.task, source, open_block<T>));
      }
      custom.compute(scope.partition, std::span(parents), emit);
      return false;
    });
  }
};

}  // namespace rekindle::detail
