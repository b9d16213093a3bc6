#include "support.hpp"

namespace {

/// The merges of node `index` at `depth` of the documented tree, as an expression. Every third partition is empty.
std::string describe_subtree(Int partition_count, int depth, Int index) {
  const Int begin = index * partition_count >> depth;
  const Int end = (index + 1) * partition_count >> depth;
  if (end - begin <= 1) return begin == end || begin % 3 == 2 ? "" : std::to_string(begin);
  const std::string left = describe_subtree(partition_count, depth + 1, 2 * index);
  const std::string right = describe_subtree(partition_count, depth + 1, 2 * index + 1);
  return left.empty() || right.empty() ? left + right : '(' + left + ' ' + right + ')';
}

/// An expression, and enough padding that the workers or else the driver merge the top of the tree.
using PaddedExpression = std::pair<std::string, std::string>;

std::string reduce_to_expression(Int partition_count, std::size_t padding_bytes) {
  const auto make_leaf = [padding_bytes](Int i) {
    return PaddedExpression(std::to_string(i), std::string(padding_bytes, ' '));
  };
  const auto merge = [](PaddedExpression& left, const PaddedExpression& right) {
    left.first = '(' + left.first + ' ' + right.first + ')';
  };
  return count_to(partition_count, partition_count)
      .filter([](Int i) { return i % 3 != 2; })
      .map(make_leaf)
      .reduce(merge)
      .first;
}

TEST(Reduce, FollowsTheTreeOverPartitions) {
  EXPECT_EQ(reduce_to_expression(5, 0), "((0 1) (3 4))");
  for (const Int partition_count : {1, 2, 3, 4, 6, 7, 11, 16, 17, 33, 100, 1000})
    EXPECT_EQ(reduce_to_expression(partition_count, 0), describe_subtree(partition_count, 0, 0));
}

TEST(Reduce, FollowsTheSameTreeWithLargeValues) {
  for (const Int partition_count : {1, 2, 7, 19})
    EXPECT_EQ(reduce_to_expression(partition_count, 3 << 20), describe_subtree(partition_count, 0, 0));
}

}  // namespace
