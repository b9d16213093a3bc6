#pragma once

#include <initializer_list>
#include <rekindle/detail/execution/node.hpp>
#include <rekindle/detail/operators/function_ref.hpp>
#include <rekindle/function.hpp>

// Adding operators to the lineage graph. These functions take specs with their type erased, so that the construction of
// a `NodeSpec` is compiled once, in the library.
namespace rekindle::detail {

/// A non-owning reference to a spec of any type.
class SpecRef {
 public:
  template <class Spec>
  SpecRef(const Spec& spec) : factory_(OperatorFor<Spec>::factory), spec_(&spec), encode_(encode_erased<Spec>) {}

  /// As `make_code`.
  Code encode() const;

 private:
  std::uint32_t factory_;
  const void* spec_;
  std::string (*encode_)(const void* spec);
};

/// The parents of a node. Pointers spare each call site the copies of the handles.
using ParentList = std::initializer_list<const NodePtr*>;

/// Returns the description of a node whose partition p is computed by `spec` from partition p of `parent`.
NodeSpec describe_narrow_node(const char* name, CallSite site, const NodePtr& parent, SpecRef spec);
/// Adds that node. It has the partitioning of `parent` if `keeps_partitioning`, and otherwise none.
NodePtr add_narrow_node(const char* name, CallSite site, const NodePtr& parent, SpecRef spec,
                        bool keeps_partitioning = false);
/// As `add_narrow_node`, with `NodeSpec::prepare`.
NodePtr add_lazy_node(const char* name, CallSite site, const NodePtr& parent, SpecRef spec,
                      std::function<Code()> prepare, bool keeps_partitioning);
/// As `add_narrow_node`, for a node whose keys are partitioned by `partitioning`.
NodePtr add_partitioned_node(const char* name, CallSite site, const NodePtr& parent, SpecRef spec,
                             const Partitioning& partitioning);
/// As `add_narrow_node`, for a node with `NodeSpec::side_effects`.
NodePtr add_side_effect_node(const char* name, CallSite site, const NodePtr& parent, SpecRef spec);
/// Adds a node whose partition p reads partition p of each parent. Throws `Error` if their partition counts differ.
NodePtr add_zipped_node(const char* name, CallSite site, ParentList parents, SpecRef spec);
/// Adds a node with at most `partition_count` partitions, each of which reads adjacent partitions of `parent`.
NodePtr add_coalesce(CallSite site, const NodePtr& parent, std::int64_t partition_count, SpecRef concatenate);

/// Adds a node whose partition p concatenates partition p of all `parents` if they have the same partitioning.
/// Otherwise its partitions are those of all `parents`, in order.
NodePtr add_union(DriverPtr driver, CallSite site, std::vector<NodePtr> parents, Code concatenate);
/// `add_union` for two parents.
NodePtr add_binary_union(CallSite site, const NodePtr& left, const NodePtr& right, SpecRef concatenate);

/// Throws `Error`, naming `operation`, unless all `parents` have the same partition count.
void require_equal_partitions(const char* operation, const std::vector<NodePtr>& parents);

/// Returns an RDD whose partition p is computed by `spec` from partition p of `parent`.
template <class U>
Rdd<U> derive(const char* name, CallSite site, const NodePtr& parent, SpecRef spec, bool keeps_partitioning = false) {
  return Rdd<U>(add_narrow_node(name, site, parent, spec, keeps_partitioning));
}

/// As `derive`, for a spec that `complete(spec)` finishes by running a job. The call is deferred to the first action.
template <class U, class Spec, class Complete>
Rdd<U> derive_lazily(const char* name, CallSite site, const NodePtr& parent, const Spec& spec, Complete complete,
                     bool keeps_partitioning = false) {
  const auto prepare = [spec, complete] {
    Spec completed = spec;
    complete(completed);
    return make_code(completed);
  };
  return Rdd<U>(add_lazy_node(name, site, parent, spec, prepare, keeps_partitioning));
}

}  // namespace rekindle::detail
