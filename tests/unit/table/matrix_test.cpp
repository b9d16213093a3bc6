#include <gmock/gmock.h>

#include "io/matrix_market/matrix_file.hpp"
#include "text_files.hpp"

namespace rekindle::table {
namespace {

using Entries = std::vector<MatrixEntry>;

class MatrixMarket : public TextFiles {
 protected:
  Entries read_entries(const std::string& text, std::size_t partitions) {
    MatrixPlan plan = plan_matrix(create_file(text), partitions);
    std::vector<MatrixSplitSummary> summaries(plan.splits.size());
    for (std::size_t index = 0; index < summaries.size(); ++index) {
      summaries[index] = summarize_matrix_split(plan, index);
    }
    complete_plan(plan, summaries);
    Entries entries;
    for (std::size_t index = 0; index < summaries.size(); ++index) {
      MatrixReader reader(plan, index);
      for (auto batch = reader.next(); !batch.empty(); batch = reader.next()) {
        entries.insert(entries.end(), batch.begin(), batch.end());
      }
    }
    return entries;
  }

  void expect_entries(const std::string& text, const Entries& expected) {
    for (const std::size_t partitions : {1, 9, 500}) {
      EXPECT_EQ(read_entries("%%MatrixMarket matrix " + text, partitions), expected) << text;
    }
  }

  void expect_error(const std::string& text, const std::string& message) {
    EXPECT_THAT([&] { read_entries("%%MatrixMarket matrix " + text, 9); }, ThrowsWithMessage(message)) << text;
  }
};

TEST_F(MatrixMarket, ReadsEachStorageForm) {
  expect_entries("coordinate real general\r\n% note\r\n\r\n 2 3 2\r\n1 3  1.5D0\r\n2\t1 -2 \r\n\r\n",
                 {{0, 2, 1.5}, {1, 0, -2}});
  expect_entries("Coordinate Integer Symmetric\n2 2 2\n1 1 4\n2 1 3", {{0, 0, 4}, {1, 0, 3}, {0, 1, 3}});
  expect_entries("coordinate pattern symmetric\n2 2 1\n1 2\n", {{0, 1, 1}, {1, 0, 1}});
  expect_entries("coordinate real skew-symmetric\n2 2 1\n2 1 3\n", {{1, 0, 3}, {0, 1, -3}});
  expect_entries("coordinate real general\n2 2 0\n", {});
  expect_entries("array real general\n2 2\n1.000\n2.000\n3.000\n4.000\n", {{0, 0, 1}, {1, 0, 2}, {0, 1, 3}, {1, 1, 4}});
  expect_entries("array real symmetric\n2 2\n1.000\n2.000\n3.000\n", {{0, 0, 1}, {1, 0, 2}, {0, 1, 2}, {1, 1, 3}});
  expect_entries("array real skew-symmetric\n3 3\n1.000\n2.000\n3.000\n",
                 {{1, 0, 1}, {0, 1, -1}, {2, 0, 2}, {0, 2, -2}, {2, 1, 3}, {1, 2, -3}});
}

TEST_F(MatrixMarket, ReportsInvalidInputWithItsCause) {
  expect_error("coordinate complex general\n1 1 1\n1 1 1 0\n", ":1: the field type \"complex\" is not supported");
  expect_error("coordinate real general\n2 2 3\n1 1 1\n",
               "has 1 entries, but its header declares 3; it may be truncated");
  expect_error("coordinate real general\n2 2 2\n1 1 1\n0 1 1\n", ":4: row 0, column 1 is outside the 2 by 2 matrix");
  expect_error("coordinate real general\n2 2 1\n1 1 x\n", ":3: the value \"x\" is not a number");
  expect_error("coordinate real general\n2 2 1\n1 1\n", ":3: the value is missing");
  expect_error("coordinate pattern general\n2 2 1\n1 1 5\n", ":3: unexpected \"5\" after the entry");
  expect_error("coordinate real symmetric\n2 3 0\n", "cannot be symmetric");
  expect_error("coordinate real symmetric\n2 2 2\n1 2 1\n2 1 1\n", "on both sides of the diagonal");
  expect_error("coordinate real general\n% only this\n", "is truncated");
  EXPECT_THAT([&] { read_entries("2 2 1\n1 1 1\n", 1); }, ThrowsWithMessage(":1: a Matrix Market file starts with"));
}

}  // namespace
}  // namespace rekindle::table
