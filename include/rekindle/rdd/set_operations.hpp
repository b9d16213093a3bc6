#pragma once

#include <rekindle/detail/operators/adapters.hpp>
#include <rekindle/detail/operators/cartesian.hpp>
#include <rekindle/detail/operators/combine_steps.hpp>
#include <rekindle/detail/operators/group.hpp>
#include <rekindle/detail/operators/join.hpp>

namespace rekindle {
namespace detail {

/// The key type that the user's function F computes from a record of type T.
template <class T, class F>
using ComputedKey = Owned<decltype(rekindle::bind(std::declval<F>())(std::declval<Arg<T>>()))>;

}  // namespace detail

namespace rdd {

/// Operations that treat RDDs as multisets of records. `partitions` is the partition count of the result.
template <class T>
class SetOperations {
 public:
  /// Returns the records of both RDDs, duplicates included, without a shuffle. If both have the same partitioner, the
  /// result has it too; otherwise its partitions are those of this RDD followed by those of `other`.
  Rdd<T> union_with(this const Rdd<T>& self, const Rdd<T>& other, CallSite site = {}) {
    return Rdd<T>(detail::add_binary_union(site, self.node(), other.node(), detail::Concatenate<T>{}));
  }

  /// Returns every pair of a record of this RDD and a record of `other`. The partition counts are multiplied. If
  /// their product exceeds 4,096, the input with fewer partitions is stored and coalesced first, to as few partitions
  /// as give a product of at least 1,024.
  template <class U>
  Rdd<std::pair<T, U>> cartesian(this const Rdd<T>& self, const Rdd<U>& other, CallSite site = {}) {
    return Rdd<std::pair<T, U>>(detail::add_cartesian(site, self.node(), other.node(), detail::Cartesian<T, U>{}));
  }

  /// Removes duplicates. Needs no shuffle if the RDD has a partitioner and the partition count is unchanged.
  Rdd<T> distinct(this const Rdd<T>& self, std::optional<std::int64_t> partitions = {}, CallSite site = {}) {
    const detail::NodePtr& node = self.node();
    const bool keeps_partitioning =
        node->partitioning.partitions != 0 && partitions.value_or(node->partitions) == node->partitions;
    const auto partitioning =
        keeps_partitioning ? node->partitioning : detail::choose_hash_partitioning(partitions, node->partitions);
    const auto keys = detail::map_named("distinct", site, self, detail::PairWith<detail::Unit>{}, keeps_partitioning);
    const auto distinct_keys = detail::reduce_by_key_impl("distinct", site, keys, detail::KeepFirst{}, partitioning);
    return detail::map_named("distinct", site, distinct_keys, detail::First{}, keeps_partitioning);
  }

  /// Returns the distinct records that are in both RDDs.
  Rdd<T> intersection(this const Rdd<T>& self, const Rdd<T>& other, std::optional<std::int64_t> partitions = {},
                      CallSite site = {}) {
    constexpr const char* name = "intersection";
    const auto partitioning =
        detail::choose_hash_partitioning(partitions, std::max(self.node()->partitions, other.node()->partitions));
    // Each record gets a bit mask of the inputs that contain it.
    const auto left = detail::map_named(name, site, self, detail::PairWith<std::uint8_t>{0b01});
    const auto right = detail::map_named(name, site, other, detail::PairWith<std::uint8_t>{0b10});
    const auto masks =
        detail::reduce_by_key_impl(name, site, left.union_with(right, site), std::bit_or<>(), partitioning);
    const auto emit_if_in_both = [](detail::Arg<std::pair<T, std::uint8_t>> record, Emit<T>& emit) {
      if (record.second == 0b11) emit(record.first);
    };
    return detail::flat_map_impl<T>(name, site, masks, rekindle::bind(emit_if_in_both));
  }

  /// Returns the records that are not in `other`, duplicates included.
  Rdd<T> subtract(this const Rdd<T>& self, const Rdd<T>& other, std::optional<std::int64_t> partitions = {},
                  CallSite site = {}) {
    const Partitioner<T> partitioner(detail::choose_hash_partitioning(partitions, self.node()->partitions));
    const auto left = detail::map_named("subtract", site, self, detail::PairWith<detail::Unit>{});
    const auto right = detail::map_named("subtract", site, other, detail::PairWith<detail::Unit>{});
    const auto unmatched = detail::join_impl<detail::JoinKind::anti>("subtract", site, left, right, partitioner);
    return detail::map_named("subtract", site, unmatched, detail::First{});
  }

  /// Returns each distinct value of `f(record)` with the vector of the records that have it, as `group_by_key` does.
  template <class F>
  auto group_by(this const Rdd<T>& self, F f, const Partitioner<detail::ComputedKey<T, F>>& partitioner = {},
                CallSite site = {}) {
    return detail::map_named("group_by", site, self, detail::KeyBy{rekindle::bind(f)}).group_by_key(partitioner, site);
  }
};

}  // namespace rdd
}  // namespace rekindle
