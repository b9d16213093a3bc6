#include <gmock/gmock.h>

#include <cmath>
#include <format>
#include <numeric>
#include <random>
#include <rekindle/error.hpp>
#include <span>

#include "io/csv/csv_reader.hpp"
#include "text_files.hpp"

namespace rekindle::table {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::IsNan;
using Strings = std::vector<std::string>;
using Values = std::vector<double>;

CsvPlan make_plan(const std::vector<InputFile>& files, const Strings& columns, const CsvOptions& options,
                  std::size_t partitions) {
  CsvPlan plan = plan_csv(files, options, columns, partitions);
  if (!may_split_quoted_cell(plan)) return plan;
  std::vector<QuoteTransition> transitions(plan.partitions.size());
  for (std::size_t index = 0; index < transitions.size(); ++index) transitions[index] = scan_quotes(plan, index);
  merge_splits_inside_quotes(plan, transitions);
  return plan;
}

Values read_partition(const CsvPlan& plan, std::size_t partition) {
  Values values;
  CsvReader reader(plan, partition);
  for (auto batch = reader.next(); !batch.empty(); batch = reader.next()) {
    values.insert(values.end(), batch.begin(), batch.end());
  }
  return values;
}

Values read_all(const CsvPlan& plan) {
  Values values;
  for (std::size_t partition = 0; partition < plan.partitions.size(); ++partition) {
    for (const double value : read_partition(plan, partition)) values.push_back(value);
  }
  return values;
}

class Csv : public TextFiles {
 protected:
  Values read_values(const std::string& text, const Strings& columns = {}, const CsvOptions& options = {},
                     std::size_t partitions = 1) {
    return read_all(make_plan({create_file(text)}, columns, options, partitions));
  }
  Strings read_names(const std::string& text) { return make_plan({create_file(text)}, {}, {}, 1).get_names(); }

  void expect_error(const std::string& text, const std::string& message, const Strings& columns = {}) {
    for (const std::size_t partitions : {1, 5}) {
      EXPECT_THAT([&] { read_values(text, columns, {}, partitions); }, ThrowsWithMessage(message)) << text;
    }
  }
};

TEST_F(Csv, ReadsEquivalentFormatsForAnyPartitionCount) {
  for (const std::string text : {
           "1.5,2,3\n4,-5.25,6\n",
           "x,y,z\n1.5,2,3\n4,-5.25,6",
           "\xef\xbb\xbfx,y,z\r\n1.5,2,3\r\n\r\n4,-5.25,6\r\n\r\n",
           "x,y,z\r1.5,2,3\r4,-5.25,6\r",
           "x;y;z\n1,5;2;3\n4;-5,25;6\n",
           "1,5;2;3\n4;-5,25;6\n",
           "x;y;z\n1.5;2;3\n4;-5.25;6\n",
           "x\ty\tz\n1,5\t2\t3\n4\t-5,25\t6\n",
           "x|y|z\n1.5|2|3\n4|-5.25|6\n",
           "# x y z\n  1.5D+00   2 3\n  4\t-5.25 +6  \n",
           "\"x\",\"y\",\"z\"\n\"1.5\",\"2\",\"3\"\n\"4\",\"-5.25\",\"6\"\n",
           "x,y,z\n\"1,5\",2,3\n4,\"-5,25\",6\n",
           "x, y, z\n1.5, 2, 3\n   \n4, \u22125.25, 6\n",
           "1.5,\t2,\t3\n4,\t-5.25,\t6\n",
           "x,y,z,\n1.5,2,3,\n4,-5.25,6,\n,,,\n",
           "sep=;\nx;y;z\n1.5;2;3\n4;-5.25;6\n",
           "Run 7, second try\n\nx,y,z\n1.5,2,3\n4,-5.25,6\n",
           "Results,,\nYear,2024,\n,,\nx,y,z\n1.5,2,3\n4,-5.25,6\n",
           "Results\n1.5,2,3\n4,-5.25,6\n",
           "2,three\n1.5,2,3\n4,-5.25,6\n",
           "Position,,Speed\nx,y,z\n1.5,2,3\n# a remark\n4,-5.25,6\n",
           ",x,y,z\n0,1.5,2,3\n1,4,-5.25,6\n",
           ",0,1,2\n0,1.5,2,3\n1,4,-5.25,6\n",
           "\"x\" \"y\" \"z\"\n\"1\" 1.5 2 3\n\"2\" 4 -5.25 6\n",
           ",,x,y,z\na,0,1.5,2,3\na,1,4,-5.25,6\n",
           "\"\",\"x\",\"y\",\"z\"\n\"a\",1.5,2,3\n\"b\",4,-5.25,6\n",
       }) {
    for (const std::size_t partitions : {1, 2, 3, 7, 200}) {
      EXPECT_THAT(read_values(text, {}, {}, partitions), ElementsAre(1.5, 2, 3, 4, -5.25, 6)) << text;
    }
  }
}

TEST_F(Csv, DetectsColumnNames) {
  EXPECT_THAT(read_names("A,,B\nx, y ,\"z \"\"1\"\"\"\n1,2,3\n"), ElementsAre("x", "y", "z \"1\""));
  EXPECT_THAT(read_names("# made today\n# x,y\n1,2\n"), ElementsAre("x", "y"));
  EXPECT_THAT(read_names("Title\n\nlabel\n1\n0\n"), ElementsAre("label"));
  EXPECT_THAT(read_names("Na\n1.5\n2.5\n"), ElementsAre("Na"));
  EXPECT_THAT(read_names("1,2\n3,4\n"), IsEmpty());
}

TEST_F(Csv, MissingCellsAreNan) {
  EXPECT_THAT(read_values("x,y,z\nNA,,n/a\n1,nan,\n"), ElementsAre(IsNan(), IsNan(), IsNan(), 1, IsNan(), IsNan()));
  EXPECT_THAT(read_values("#N/A,1\n2,\n"), ElementsAre(IsNan(), 1, 2, IsNan()));
  EXPECT_THAT(read_values("x\n1\n\"\"\n\n2\n"), ElementsAre(1, IsNan(), 2));
  EXPECT_THAT(read_values("1\t\t3\n\t5\t6\n"), ElementsAre(1, IsNan(), 3, IsNan(), 5, 6));
  EXPECT_THAT(read_values("x\nTrue\nFALSE\n1e-999\n-inf\n"), ElementsAre(1, 0, 0, -INFINITY));
}

TEST_F(Csv, SelectsColumns) {
  const std::string text = "name,Age,height\n\"Lee, A\",30,1.5\nKim 5\" x,40,2\n";
  EXPECT_THAT(read_values(text, {"height", "age"}), ElementsAre(1.5, 30, 2, 40));
  EXPECT_THAT(read_values(text, {"2-3"}), ElementsAre(30, 1.5, 40, 2));
  EXPECT_THAT(read_values("Sample 1\t5\t6\nSample 2\t7\t8\n", {"3"}), ElementsAre(6, 8));
  expect_error(text, ":2: column 1 (name): \"Lee, A\" is not a number; to read the other columns, use --columns 2-3");
  expect_error(text, "no column 'weight'; the columns are numbered 1 to 3 and are named name, Age, height", {"weight"});
  EXPECT_THAT(read_values(text, {"2-"}), ElementsAre(30, 1.5, 40, 2));
  for (const std::string selector : {"0", "4", "-2", "3-2", "2-4", "2-x"}) {
    expect_error(text, "no column '" + selector + "'", {selector});
  }
  expect_error(text, "column 2 is selected twice", {"2", "Age"});
  expect_error("a,a,b\n1,2,3\n", "columns 1-2 are all named 'a'", {"a"});
}

TEST_F(Csv, RejectsMalformedRows) {
  expect_error("x,y\n1,2\n\n3,abc\n5,6\n", ":4: column 2 (y): \"abc\" is not a number");
  expect_error("x,y\n1,abc\n3,4\n", ":2: column 2 (y)");
  expect_error("1,abc\n3,4\n", ":1: column 2");
  expect_error("x,y\n1 kg,2 kg\n3,4\n", ":2: column 1 (x)");
  expect_error("x\nabc\n3\n", ":2: column 1 (x)");
  expect_error("1.5x\n2\n", ":1: column 1");
  expect_error("#DIV/0!,1\n2,3\n", ":1: column 1");
  expect_error("1,2\n#DIV/0!,3\n", ":2: column 1");
  expect_error("x,y\n1,1e999\n", ":2: column 2");
  expect_error("1,2\n3,4,5\n6,7,8\n", ":1: the row has 2 cells where 3 are expected");
  expect_error("1,2\n3,4\n5,6\n7,8,9\n", ":4: the row has 3 cells where 2 are expected");
  expect_error("x,y,z\n1,2,3\n4,5", ":3: the row has 2 cells");
  expect_error("x,y\n1,2\n3,\"4\n5,6\n", ":3: column 2: the opening quote is not closed");
  expect_error("x,y\n", "has no rows of numbers");
  expect_error("", "has no rows of numbers");
}

TEST_F(Csv, RejectsAmbiguousInput) {
  expect_error("x,y\n\"1,234\",2\n", ":2: column 1: the comma in \"1,234\" may be a decimal comma or group thousands");
  expect_error("x;y\n1,5;2,5\n1.234,5;2\n", "thousands must not be grouped");
  expect_error("x\n1,5\n2,25\n", "either two columns or one number with a decimal comma");
  expect_error("x,y\n1,5,2,5\n3,5,4,5\n", ":1: the header has 2 names, but the rows have 4 cells");
  expect_error("0,1,2\n0.5,1.5,2.5\n", ":1: the line \"0,1,2\" may be a header or a row");
  expect_error("country,2019,2020,2021\nChad,4,5,6\n", "may be a header", {"2"});

  expect_error("x;y\n1.234;2\n", "the point in \"1.234\" may be a decimal point or group thousands");
  expect_error("item,n\na,1\nb,2\nTotal,3\n\n", ":4: the last row seems to contain totals", {"n"});
  expect_error("item,n\na,1\nb,2\nAll,3\n", ":4: the last row seems to contain totals", {"n"});

  EXPECT_THAT(read_values("sex,n\nTotal,1\nF,2\nTotal,3\n", {"n"}), ElementsAre(1, 2, 3));
  EXPECT_THAT(read_values("x,y\n\"1,234\",2\n", {}, {.decimal = ','}), ElementsAre(1.234, 2));
  EXPECT_THAT(read_values("x\n1,5\n2,25\n", {}, {.separator = ';'}), ElementsAre(1.5, 2.25));
  EXPECT_THAT(read_values("0,1,2\n0.5,1,2\n", {}, {.header = true}), ElementsAre(0.5, 1, 2));
  EXPECT_THAT(read_values("0,1,2\n0.5,1,2\n", {}, {.header = false}), ElementsAre(0, 1, 2, 0.5, 1, 2));
  EXPECT_THAT(read_values("2,3\n1,2,3\n", {}, {.skip_lines = 1}), ElementsAre(1, 2, 3));
}

TEST_F(Csv, ReadsPlainNumbersWithoutOptions) {
  for (const std::string text :
       {"1,2\n3,4\n", "1,2,3\n4,5,7\n", "0,1,2\n3,4,5\n6,7,8\n", "0,0\n10,10\n0,2\n10,14\n", "1,10\n2,25\n3,31\n4,50\n",
        "0\n1\n1\n0\n1\n", "0\n1\n2\n3\n4\n5\n6\n7\n8\n9\n", "2019,2020\n2020,2021\n1999,2005\n",
        "2019,4.5\n2020,3.5\n2021,2.5\n", "1000\n1\n2\n", "1.5,2,3000\n4,-5.25,6\n7.125,1200.5,9\n"}) {
    EXPECT_EQ(read_values(text).size(), std::ranges::count(text, ',') + std::ranges::count(text, '\n')) << text;
  }
  EXPECT_THAT(read_values("5.1,setosa\n4.9,setosa\n", {"1"}), ElementsAre(5.1, 4.9));
  EXPECT_THAT(read_values("2024-01-31,5\n2024-02-01,6\n", {"2"}), ElementsAre(5, 6));
  EXPECT_THAT(read_values("# name,age\nAnn,30\nBob,40\n", {"age"}), ElementsAre(30, 40));
  EXPECT_THAT(read_values("# x,y\n1,2\n3,4\n", {}, {.header = true}), ElementsAre(1, 2, 3, 4));
}

TEST_F(Csv, RejectsNumbersThatMayBeAHeader) {
  for (const std::string text :
       {"0,1\n5.5,7\n6.5,9\n", "0,1\n5,7\n6,2\n", "0\n5.5\n", "2019,2020\n5,7\n", "400,450,500\n4.5,4,3.5\n1.5,2,2.5\n",
        "1,2,3\n0.5,1.5,7.5\n2.5,0.5,1.5\n", "sample,400\nfirst,4.5\n", "\"5\",\"3\"\n1,2\n", ",7,3\n5,1,2\n",
        "x,2,3\n1,2,3\n", "ND,ND\n1,2\n", "12 kg,3 kg\n1,2\n", "# Source: A, B\n0,1\n5.5,7\n"}) {
    expect_error(text, "use --header yes", {"1-1"});
  }
  expect_error("Details,,Values\nsample,400,450\nfirst,4.5,4\n", "use --skip-lines 1 --header yes", {"2-3"});
  expect_error("Results,,\n400,450,500\n4.5,4,3\n", "use --skip-lines 1");
  expect_error("Year,2024\n\nname,v\na,1\n", "use --skip-lines 2 --header yes", {"2"});
  expect_error(",0,1\n0,5,6\n", "'1' is both the number of a column and the name of column 3", {"1"});
}

TEST_F(Csv, RejectsNumbersThatMayBeRowLabels) {
  expect_error("0,5.5\n1,6.5\n2,3\n", "if it does, use --columns 2; if it is data, use --columns 1-2");
  expect_error("\"1\" 4 10\n\"2\" 5 20\n", "use --columns 2-3");
  EXPECT_THAT(read_values("step,v\n0,5\n1,6\n2,3\n"), ElementsAre(0, 5, 1, 6, 2, 3));
  expect_error("x y\n1 4 10\n2 5 20\n", "column 1 contains row labels, use --header yes");
  EXPECT_THAT(read_values("x y\n1 4 10\n2 5 20\n", {"y"}, {.header = true}), ElementsAre(10, 20));
}

TEST_F(Csv, ReadsAStepCounterThatPandasDidNotWrite) {
  EXPECT_THAT(read_values("0 0.500\n1 0.125\n2 0.375\n"), ElementsAre(0, 0.5, 1, 0.125, 2, 0.375));
  EXPECT_THAT(read_values("0 3.14159\n1 0.318312\n2 7.5\n"), ElementsAre(0, 3.14159, 1, 0.318312, 2, 7.5));
  for (const std::string text :
       {"0 5.5\n1 6.25\n2 3.0\n", "0 1234.56\n1 6.25\n2 3.5\n", "0,0.500\n1,0.125\n2,0.375\n"}) {
    expect_error(text, "column 1 may contain row labels");
  }
}

TEST_F(Csv, ReadsCurvesThatStartAtIntegers) {
  EXPECT_THAT(read_values("13,38\n12.9418,37.6925\n12.8838,37.3875\n12.8261,37.085\n"),
              ElementsAre(13, 38, 12.9418, 37.6925, 12.8838, 37.3875, 12.8261, 37.085));
  std::string text;
  for (int step = 0; step < 20; ++step) text += std::format("{:g},{:g}\n", step / 10.0, std::cos(step / 10.0));
  const Values values = read_values(text);
  ASSERT_EQ(values.size(), 40);
  EXPECT_THAT(std::span(values).first(4), ElementsAre(0, 1, 0.1, 0.995004));
  EXPECT_THAT(read_values("0,0\n0.5,-1.5\n-0.5,0.5\n1.5,1.5\n"), ElementsAre(0, 0, 0.5, -1.5, -0.5, 0.5, 1.5, 1.5));
}

TEST_F(Csv, RejectsADefaultHeaderThatTheRowsContinueInPart) {
  for (const auto& [header, row] : {std::pair{"0,1\n", "{0}.0,500.5\n"},
                                    {"0,1\n", "{0},500\n"},
                                    {"0\n", "{0}.0\n"},
                                    {"0,1\n", "0.{0},0.5{0}\n"},
                                    {"0,1,0\n", "50{0}.5,499.5,7.{0}\n"},
                                    {"0,0\n", "500.{0},70.{0}\n"},
                                    {"# site,date\n0,1\n", "500.{0},70.{0}\n"}}) {
    std::string rows;
    for (int index = 1; index < 10; ++index) rows += std::vformat(row, std::make_format_args(index));
    expect_error(header + rows, "use --header yes");
    EXPECT_EQ(read_values(header + rows, {}, {.header = true}), read_values(rows, {}, {.header = false}))
        << header << rows;
  }
  EXPECT_THAT(read_values("# t,y\n0,1\n5,7\n6,2\n"), ElementsAre(0, 1, 5, 7, 6, 2));
  EXPECT_THAT(read_values("# t,y\n0,1\n5,7\n6,2\n", {}, {.header = true}), ElementsAre(5, 7, 6, 2));
}

TEST_F(Csv, DoesNotDropAHeaderAsATitle) {
  EXPECT_THAT(read_values("\"a\" \"b\"\n\"1\" 1 10\n\"1.1\" 1 10\n\"2\" 4 40\n"), ElementsAre(1, 10, 1, 10, 4, 40));
  for (const std::string text :
       {" a b\n0 1.5 10\n0 2.5 20\n", "a,b\n0.1,1.5,10\n0.2,2.5,20\n", " a 2019\n0 1.5 10\n0 2.5 20\n"}) {
    expect_error(text, "column 1 contains row labels, use --header yes");
    EXPECT_THAT(read_values(text, {}, {.header = true}), ElementsAre(1.5, 10, 2.5, 20)) << text;
  }
  for (const std::string text : {"a b c\n1.0  4.0\n2.0  5.0\n", "a b c d\n1.0   4.0\n2.0   5.0\n",
                                 " a b c\n0 1.0  4.0\n1 2.0  5.0\n", "  a b\n0 0 1.5 2\n0 1 2.5 3\n"}) {
    expect_error(text, ":1: this line or the rows may have empty cells");
  }
  expect_error("a b c\n1.0   4.0\n2.0   5.0\n", ":1: the header has 3 names, but the rows have 2 cells");
  EXPECT_THAT(read_values("Results of the second run\n1.5 4\n2.5 5\n"), ElementsAre(1.5, 4, 2.5, 5));
  EXPECT_THAT(read_values("    a   b\n100.5   4\n  2.5  15\n"), ElementsAre(100.5, 4, 2.5, 15));
}

TEST_F(Csv, DoesNotDropARowAsATitle) {
  for (const std::string text : {"Korea, South,51\nJapan,125\nChina,1410\n", "run 1b 10\nrun2 20\nrun3 30\n",
                                 "Rio de Janeiro NA\n\nLima 10\nQuito 3\n"}) {
    const std::string advice = "use --skip-lines 1; if it is a row, quote the cells";
    expect_error(text, advice, {"2"});
    EXPECT_THAT([&] { read_values(text, {"2"}, {.header = false}); }, ThrowsWithMessage(advice)) << text;
  }
  EXPECT_THAT(read_values("Census, South,2020\nname,v\nJapan,125\nChina,1410\n", {"v"}), ElementsAre(125, 1410));
}

TEST_F(Csv, ReadsDecimalCommasBetweenSpaces) {
  const std::string rows = "1,5 10,5\n2,25 20,5\n";
  const Values expected{1.5, 10.5, 2.25, 20.5};
  EXPECT_EQ(read_values("a b\n" + rows), expected);
  EXPECT_EQ(read_values(rows, {}, {.decimal = ','}), expected);
  EXPECT_EQ(read_values(rows, {}, {.separator = ' '}), expected);
  expect_error(rows, "use --separator space");
  EXPECT_THAT(read_values("id,pair,n\n" + rows, {"id", "n"}), ElementsAre(1, 5, 2, 5));
}

TEST_F(Csv, RejectsLinesThatMayBeCommentsOrRows) {
  for (const std::string text : {"item,v\na,10\n# of bolts,20\n", "item,v\n# of bolts,20\na,10\n",
                                 "#1,20\na1,10\na2,5\n", "1 10\n#2 500\n3 30\n", "#1,20\n#2,30\n"}) {
    expect_error(text, "use --comments no", {"2"});
  }
  EXPECT_THAT(read_values("1 10\n#2 500\n3 30\n", {"2"}, {.comments = true}), ElementsAre(10, 30));
  EXPECT_THAT(read_values("id,v\n#1,20\n#2,30\n", {"v"}, {.comments = false}), ElementsAre(20, 30));
  EXPECT_THAT(read_values("id,v\na,20\n# checked, twice\nb,30\n", {"v"}), ElementsAre(20, 30));
  expect_error("1,2\n#####,3\n", ":2: column 1");
}

TEST_F(Csv, RejectsTextBelowTheHeader) {
  const std::string text = "x,y\nm,s\n1,-999\n";
  expect_error(text, ":2: column 1 (x): \"m\" is not a number");
  EXPECT_THAT(read_values(text, {}, {.skip_after_header = 1}), ElementsAre(1, -999));
  EXPECT_THAT(read_values(text, {}, {.missing = {"m", "s", "-999"}}), ElementsAre(IsNan(), IsNan(), 1, IsNan()));
}

TEST_F(Csv, RejectsEmptyRowsBeforeTheLastRow) {
  expect_error("x,y\n1,2\n,\n,\n,\n,\n,\n,\n3,4\n", "use --empty-rows missing");
  expect_error("x\ty\n\t\n3\t4\n", ":2: all cells of this row are empty");
  EXPECT_THAT(read_values("x,y\n,\n3,4\n", {}, {.empty_rows = EmptyRows::missing}),
              ElementsAre(IsNan(), IsNan(), 3, 4));
  EXPECT_THAT(read_values("x,y\n,\n3,4\n", {}, {.empty_rows = EmptyRows::skip}), ElementsAre(3, 4));
}

TEST_F(Csv, RejectsIntegersThatADoubleCannotHold) {
  for (const std::string cell : {"9007199254740993", "-9007199254740993", "\"+1152921504606846977\"",
                                 "9007199254740993.00", "1700000000123000000"}) {
    expect_error("x,y\n1,2\n3," + cell + "\n", "use --round-integers");
  }
  EXPECT_THAT(read_values("x\n9007199254740993\n", {}, {.round_integers = true}), ElementsAre(0x1p53));
  EXPECT_THAT(read_values("id,x\n9007199254740993,1\n", {"x"}), ElementsAre(1));
  EXPECT_THAT(
      read_values(
          "x\n1152921504606846976\n1.152921504606846977e+18\n100000000000000000000000.0\n0.12345678901234567890123\n"),
      ElementsAre(0x1p60, 0x1p60, 1e23, 0.12345678901234567890123));
}

TEST_F(Csv, ReadsQuotedLineBreaksForAnySplitBoundaries) {
  const Strings notes{"plain", "5\" disk",      "\"a,b\"", "\"two\nlines\"", "\"\n7,x\n8,\"\"y\"\"\n\"",
                      "\"\"",  "\"\n# \"\"\n\""};
  std::mt19937 random(1);
  std::string text = "id,note\n";
  Values expected;
  for (int row = 0; row < 60; ++row) {
    text += std::to_string(row) + "," + notes[random() % notes.size()] + "\n";
    expected.push_back(row);
  }
  const InputFile file = create_file(text);
  for (std::size_t partitions = 1; partitions < text.size(); partitions += 1 + partitions / 4) {
    EXPECT_EQ(read_all(make_plan({file}, {"id"}, {}, partitions)), expected) << partitions;
  }
}

TEST_F(Csv, FilesAreMatchedByName) {
  const std::vector files{create_file("x,y\n1,2\n"), create_file("x,y\n"), create_file("Y;X\n4,5;3\n")};
  EXPECT_THAT(read_all(make_plan(files, {}, {}, 4)), ElementsAre(1, 2, 3, 4.5));
  const std::vector other{files[0], create_file("x,z\n1,2\n")};
  EXPECT_THAT([&] { make_plan(other, {}, {}, 1); }, ThrowsWithMessage("has no column 'y'"));
}

TEST_F(Csv, CaseIsSignificantWhereItDistinguishesColumns) {
  const std::vector files{create_file("t,T\n1,300\n"), create_file("T,t\n302,3\n")};
  EXPECT_THAT(read_all(make_plan(files, {}, {}, 1)), ElementsAre(1, 300, 3, 302));
  EXPECT_THAT(read_all(make_plan(files, {"T"}, {}, 1)), ElementsAre(300, 302));
  const std::vector without_time{files[0], create_file("T,p\n302,3\n")};
  EXPECT_THAT([&] { make_plan(without_time, {"t"}, {}, 1); }, ThrowsWithMessage("has no column 't'"));
}

TEST_F(Csv, RepartitionsAtRequestedRows) {
  std::string text = "label\n";
  for (int row = 0; row < 100; ++row) text += std::to_string(row) + (row % 7 == 0 ? "\n\n" : "\n");
  const std::vector<std::uint64_t> row_boundaries{0, 0, 1, 50, 50, 99, 100, 100};
  for (const std::size_t fragment_count : {1, 6, 300}) {
    CsvPlan plan = make_plan({create_file(text)}, {}, {}, fragment_count);
    std::vector<std::uint64_t> counts(plan.partitions.size());
    for (std::size_t fragment = 0; fragment < counts.size(); ++fragment) {
      counts[fragment] = read_partition(plan, fragment).size();
    }
    repartition_at_rows(plan, counts, row_boundaries);
    for (std::size_t partition = 0; partition + 1 < row_boundaries.size(); ++partition) {
      Values expected(row_boundaries[partition + 1] - row_boundaries[partition]);
      std::iota(expected.begin(), expected.end(), row_boundaries[partition]);
      EXPECT_EQ(read_partition(plan, partition), expected);
    }
  }
}

}  // namespace
}  // namespace rekindle::table
