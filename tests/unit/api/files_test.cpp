#include <csignal>

#include "unit/api/support.hpp"
#include "unit/io/directory_test.hpp"

namespace {

using namespace std::string_literals;

class Files : public DirectoryTest {
 protected:
  std::string read_lines(std::string_view content) const { return show(ctx().text_file(write_file("input", content))); }

  std::string compress_line(const std::string& line) const {
    words({line}, 1).pipe("gzip > \"$TARGET\"", {{"TARGET", get_path("compressed")}}).count();
    return read_file("compressed");
  }
};

TEST_F(Files, LineEndingsMatchSparkSemantics) {
  for (const char* text : {"a\r\nb\r\n", "a\rb\n", "a\nb"}) EXPECT_EQ(read_lines(text), "[a,b]");
  EXPECT_EQ(read_lines("a\n\nb\n\n"), "[a,,b,]");
  EXPECT_EQ(ctx().text_file(write_file("newline", "\n")).count(), 1);
  std::filesystem::create_directory(get_path("empty_directory"));
  for (const std::string& empty : {write_file("empty", ""), get_path("empty_directory")}) {
    EXPECT_EQ(ctx().text_file(empty).count(), 0);
    EXPECT_EQ(ctx().text_file(empty).get_num_partitions(), 0);
  }
}

TEST_F(Files, PreserveAllBytesExceptLeadingBom) {
  const std::string bom = "\xEF\xBB\xBF";
  EXPECT_EQ(read_lines(bom + "a\n" + bom + "b"), "[a," + bom + "b]");
  EXPECT_EQ(ctx().whole_text_files(get_path("input")).first().second, bom + "a\n" + bom + "b");
  EXPECT_EQ(read_lines("caf\xE9\na\0b"s), "[caf\xE9,a\0b]"s);  // Spark returns U+FFFD
}

TEST_F(Files, EachLineIsReadOnceForAnyPartitionCount) {
  for (const Int partitions : {3, 4, 8}) {
    EXPECT_EQ(show(ctx().text_file(write_file("unix", "aa\nbb\ncc\ndd\n"), partitions)), "[aa,bb,cc,dd]");
    EXPECT_EQ(show(ctx().text_file(write_file("dos", "aa\r\nbb\r\n"), partitions)), "[aa,bb]");
  }
}

TEST_F(Files, GzipIsDetectedByContent) {
  const std::string two_members = compress_line("a") + compress_line("b");
  EXPECT_EQ(show_partitions(ctx().text_file(write_file("two.gz", two_members), 4)), "[a,b]");
  EXPECT_EQ(read_lines(two_members), "[a,b]");  // Spark returns garbage
  EXPECT_FAILS(ctx().text_file(write_file("truncated.gz", two_members.substr(0, two_members.size() - 9))).count(),
               "truncated.gz");
}

TEST_F(Files, PathMayBeDirectoryGlobOrList) {
  for (const char* name : {"part-10", "part-0", "part-1", "_SUCCESS", "_x", ".hid"}) write_file("d/"s + name, name);
  const auto read_pattern = [&](const std::string& pattern) { return show(ctx().text_file(get_path(pattern))); };
  EXPECT_EQ(read_pattern("d"), "[_x,part-0,part-1,part-10]");
  EXPECT_EQ(read_pattern("d/_x"), "[_x]");  // Spark reports that it does not exist
  EXPECT_EQ(read_pattern("d/part-?"), "[part-0,part-1]");
  EXPECT_EQ(read_pattern("d/part-{0,10}"), "[part-0,part-10]");
  EXPECT_EQ(read_pattern("d/part-0," + get_path("d/part-0")), "[part-0,part-0]");
  write_file("d/sub/inner", "inner");
  EXPECT_FAILS(read_pattern("d"), "contains the directory sub");
  EXPECT_EQ(read_pattern("d/*"), "[_x,part-0,part-1,part-10,inner]");
  for (const char* name : {"x,y", "r[1]", "t12:00.log"})
    EXPECT_EQ(show(ctx().text_file(write_file(name, "read"))), "[read]");
  EXPECT_FAILS(ctx().text_file(get_path("missing")), get_path("missing"));
  EXPECT_FAILS(ctx().text_file(get_path("missing*")), get_path("missing*"));
}

TEST_F(Files, ModifiedInputFailsTheJob) {  // Spark returns part of the new content
  const std::string input = write_file("input", "a\nb\n");
  const Words lines = ctx().text_file(input);
  const Words records = ctx().binary_records(input, 2);
  const auto text = ctx().whole_text_files(input);
  const auto bytes = ctx().binary_files(input);
  EXPECT_EQ(lines.count(), 2);
  write_file("input", "X\nY\nZ\nW\n");
  EXPECT_FAILS(lines.count(), "changed");
  EXPECT_FAILS(records.count(), "changed");
  EXPECT_FAILS(text.count(), "changed");
  EXPECT_FAILS(bytes.count(), "changed");
}

TEST_F(Files, ReadsWholeFilesBinaryRecordsAndEdgeLists) {
  const std::string a = write_file("d/a", "1234");
  const std::string b = write_file("d/b", "");
  const std::string c = write_file("d/c", "56\r\n789\0"s);
  for (const Int partitions : {1, 2, 7}) {
    const std::string all = "[(" + a + ",1234),(" + b + ",),(" + c + ",56\r\n789\0)]"s;
    EXPECT_EQ(show(ctx().whole_text_files(get_path("d"), partitions)), all);
    EXPECT_EQ(show(ctx().binary_files(get_path("d"), partitions)), all);
    EXPECT_EQ(show(ctx().binary_records(get_path("d"), 4, partitions)), "[1234,56\r\n,789\0]"s);
  }
  EXPECT_FAILS(ctx().binary_records(write_file("ten", "0123456789"), 4), "not a multiple of record_bytes (4)");
  EXPECT_EQ(show(ctx().edge_list(write_file("edges", "# from to\n1\t2\r\n30 4 0.5\n"), 3)), "[(1,2),(30,4)]");
}

TEST_F(Files, TextOutputUsesSparkLayout) {
  words({"a", "b\nc"}, 3).save_as_text_file(get_path("out"));
  EXPECT_EQ(show(list_entries("out")), "[.parts,_SUCCESS,part-00000,part-00001,part-00002]");
  EXPECT_EQ(read_file("out/_SUCCESS") + read_file("out/part-00000") + read_file("out/part-00001"), "a\n");
  EXPECT_EQ(show(ctx().text_file(get_path("out"))), "[a,b,c]");
  std::filesystem::create_directory(get_path("empty"));
  EXPECT_FAILS(words({"a"}, 1).save_as_text_file(get_path("empty")), "exists");
  using Line = std::tuple<std::string, std::optional<Int>, std::vector<double>>;
  ctx().parallelize<Line>({{"a", {}, {0.1, 1e300}}}).save_as_text_file(get_path("fields"));
  EXPECT_EQ(read_file("fields/part-00000"), "a\t\t0.1\t1e+300\n");
}

TEST_F(Files, SavedPartsAreReadInOrderAndMissingPartIsRejected) {
  count_to(12, 12).save_as_text_file(get_path("out"));
  EXPECT_EQ(show(ctx().text_file(get_path("out"))), "[0,1,2,3,4,5,6,7,8,9,10,11]");
  std::filesystem::remove(get_path("out/_SUCCESS"));
  std::filesystem::remove(get_path("out/part-00011"));
  EXPECT_FAILS(ctx().text_file(get_path("out")), "part-00011 is missing");  // Spark returns 11 records
}

TEST_F(Files, FailedSaveLeavesNoOutput) {  // Spark leaves an empty directory
  const Ints failing =
      count_to(12, 4).map([](Int i) { return i != 7 ? i : throw std::runtime_error("invalid record 7"); });
  EXPECT_FAILS(failing.save_as_text_file(get_path("out")), "invalid record 7");
  EXPECT_EQ(show(list_entries()), "[]");
}

using Recovery = DirectoryTest;

TEST_F(Recovery, KilledTaskUpdatesAccumulatorOnce) {
  if (!ctx().cluster().live_recovery) GTEST_SKIP() << "needs live recovery from the loss of a worker";
  const auto total = ctx().long_accumulator();
  const auto add = [](Int i, const rk::Accumulator<Int>& sum, const std::string& marker) {
    if (i == 5 && std::filesystem::create_directory(marker)) std::raise(SIGKILL);
    sum += 1;
  };
  count_to(10, 3).foreach (add, total, get_path("killed"));
  EXPECT_EQ(total.value(), 10);
  EXPECT_EQ(ctx().recovery().ranks_lost, 1);
}

}  // namespace
