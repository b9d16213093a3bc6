#pragma once

#include <rekindle/detail/operators/checkpoint.hpp>
#include <rekindle/detail/operators/combine_steps.hpp>
#include <rekindle/detail/operators/numeric.hpp>
#include <rekindle/detail/operators/sort.hpp>
#include <rekindle/detail/operators/text_output.hpp>

// The template instances that the library contains, so that programs do not compile them again. None inlines a function
// of the user's. Each list is expanded here with `extern template`, and in src/operators/instances.cpp with `template`.
namespace rekindle::detail::instances {

using Int = std::int64_t;
using Row = std::vector<double>;
using IntPair = std::pair<Int, Int>;
using TextAndInt = std::pair<std::string, Int>;
/// `reduce_by_key(std::plus<>())` on `Int` values.
using AddInts = ReduceSteps<Int, Function<CheckedPlus<Int, Int>>>;

}  // namespace rekindle::detail::instances

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are keywords and types

/// Reading, storing and collecting records of type T.
#define RK_RECORD_INSTANCES(declare, T)                                                                     \
  declare UntypedCursorPtr open_block<T>(Task&, Block&&);                                                   \
  declare void write_batch<T>(BlockWriter&, UntypedBatch);                                                  \
  declare std::vector<T> collect<T>(const char*, CallSite, const NodePtr&, SpecRef, const PartitionRange*); \
  declare std::vector<T> collect_all<T>(CallSite, const NodePtr&);                                          \
  declare std::vector<T> take_impl<T>(CallSite, const NodePtr&, std::int64_t);                              \
  declare void save_impl<SaveText<T>>(const char*, CallSite, const NodePtr&, const std::string&);

#define RK_SUM_BY_KEY_INSTANCE(declare, K)                                                              \
  declare NodePtr add_combine<K, instances::Int, instances::Int>(const char*, CallSite, const NodePtr&, \
                                                                 const instances::AddInts&, const Partitioning&);

#define RK_SORT_INSTANCE(declare, T, GetKey) \
  declare NodePtr add_sort<T, GetKey<T>>(const char*, CallSite, NodePtr, std::optional<std::int64_t>, bool);

#define RK_INSTANCES(declare)                                                             \
  RK_RECORD_INSTANCES(declare, instances::Int)                                            \
  RK_RECORD_INSTANCES(declare, double)                                                    \
  RK_RECORD_INSTANCES(declare, std::string)                                               \
  RK_RECORD_INSTANCES(declare, instances::Row)                                            \
  RK_RECORD_INSTANCES(declare, instances::IntPair)                                        \
  RK_RECORD_INSTANCES(declare, instances::TextAndInt)                                     \
  declare WideSum<instances::Int> sum_integers<instances::Int>(CallSite, const NodePtr&); \
  declare double fold_numbers<double>(const char*, CallSite, const NodePtr&, double);     \
  declare Stats fold_numbers<double>(const char*, CallSite, const NodePtr&, Stats);       \
  RK_SUM_BY_KEY_INSTANCE(declare, instances::Int)                                         \
  RK_SUM_BY_KEY_INSTANCE(declare, std::string)                                            \
  RK_SORT_INSTANCE(declare, std::string, WholeRecord)                                     \
  RK_SORT_INSTANCE(declare, instances::IntPair, PairKey)                                  \
  RK_SORT_INSTANCE(declare, instances::TextAndInt, PairKey)

// NOLINTEND(bugprone-macro-parentheses)

namespace rekindle::detail {

RK_INSTANCES(extern template)

}  // namespace rekindle::detail
