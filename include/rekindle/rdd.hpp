#pragma once

#include <rekindle/detail/operators/instances.hpp>
#include <rekindle/rdd/actions.hpp>
#include <rekindle/rdd/aggregation.hpp>
#include <rekindle/rdd/inspection.hpp>
#include <rekindle/rdd/joins.hpp>
#include <rekindle/rdd/numeric_actions.hpp>
#include <rekindle/rdd/output.hpp>
#include <rekindle/rdd/pair_actions.hpp>
#include <rekindle/rdd/pair_aggregation.hpp>
#include <rekindle/rdd/pair_sorting.hpp>
#include <rekindle/rdd/pair_transformations.hpp>
#include <rekindle/rdd/partitioning.hpp>
#include <rekindle/rdd/persistence.hpp>
#include <rekindle/rdd/sampling.hpp>
#include <rekindle/rdd/set_operations.hpp>
#include <rekindle/rdd/sorting.hpp>
#include <rekindle/rdd/sources.hpp>
#include <rekindle/rdd/transformations.hpp>
#include <rekindle/rdd/windows.hpp>
#include <rekindle/rdd/zipping.hpp>

namespace rekindle {
namespace detail {

[[noreturn]] void throw_unassigned_rdd();

}  // namespace detail

/// A cheap handle to an immutable, partitioned collection that is computed only when an action needs it. Handles work
/// on the driver only.
///
/// Each base class is a stateless mixin with one group of operations. `rdd::Joins` and those whose name starts with
/// `Pair` are empty unless T is a `std::pair`.
///
/// The last parameter of an operation is its `CallSite`, which error messages and reports show. Where `RK_ARGUMENTS`
/// follows a function, up to five arguments are bound to it, as by `rekindle::bind`.
template <class T>
class Rdd : public rdd::Inspection<T>,
            public rdd::Persistence<T>,
            public rdd::Transformations<T>,
            public rdd::Partitioning<T>,
            public rdd::SetOperations<T>,
            public rdd::Sampling<T>,
            public rdd::Sorting<T>,
            public rdd::Zipping<T>,
            public rdd::Windows<T>,
            public rdd::Actions<T>,
            public rdd::Aggregation<T>,
            public rdd::NumericActions<T>,
            public rdd::Output<T>,
            public rdd::PairTransformations<T>,
            public rdd::PairAggregation<T>,
            public rdd::PairSorting<T>,
            public rdd::Joins<T>,
            public rdd::PairActions<T> {
 public:
  using Record = T;  ///< the record type

  /// An unassigned handle, on which every operation throws `Error`.
  Rdd() = default;
  /// For operator implementations: a handle to `node`, whose records must have type T.
  explicit Rdd(detail::NodePtr node) : node_(std::move(node)) {
    static_assert(std::is_same_v<T, Owned<T>>, "rekindle: name the owning type, such as std::string, not a view");
    static_cast<void>(&detail::compute_encoded_size<T, 1, T>);  // rejects a type with an unsupported part at any depth
  }

  /// \name Copies refer to the same RDD
  /// \{
  Rdd(const Rdd&) = default;
  Rdd(Rdd&&) noexcept = default;
  Rdd& operator=(const Rdd&) = default;
  Rdd& operator=(Rdd&&) noexcept = default;
  /// \}
  /// The stored partitions are freed once no handle and no descendant needs them.
  [[gnu::noinline]] ~Rdd() = default;

  /// False for a default-constructed handle.
  bool is_assigned() const { return node_ != nullptr; }
  /// For operator implementations: returns the node in the lineage graph. Throws `Error` if the handle is unassigned.
  const detail::NodePtr& node() const {
    if (!node_) detail::throw_unassigned_rdd();
    return node_;
  }

 private:
  detail::NodePtr node_;
};

}  // namespace rekindle
