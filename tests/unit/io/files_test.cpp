#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include <rekindle/detail/io/output.hpp>
#include <rekindle/input_file.hpp>

#include "directory_test.hpp"

namespace {

using namespace rekindle;
using namespace rekindle::detail;
using testing::ElementsAre;
using testing::IsEmpty;

class Files : public DirectoryTest {
 protected:
  std::vector<std::string> list_relative_paths(const std::string& pattern) const {
    std::vector<std::string> names;
    for (const auto& file : list_files(get_path(pattern))) names.push_back(file.path.substr(get_path("").size()));
    return names;
  }

  static void write_part(const OutputDirectory& output, std::size_t partition, std::string_view line) {
    PartWriter part(output.get_staging_path(), partition);
    part.write_line(line);
    part.finish();
  }
};

TEST_F(Files, ListsVisibleFilesOfDirectoriesAndGlobsInOrder) {
  for (const char* name : {"d/p-10", "d/p-1", "d/p-0", "d/_x", "d/.hid", "d/_SUCCESS", "e/f", "e/sub/g"}) {
    write_file(name, "x");
  }
  EXPECT_THAT(list_relative_paths("d"), ElementsAre("d/_x", "d/p-0", "d/p-1", "d/p-10"));
  EXPECT_EQ(list_relative_paths("d/*"), list_relative_paths("d"));
  EXPECT_THAT(list_relative_paths("d/_x"), ElementsAre("d/_x"));
  EXPECT_THAT(list_relative_paths("d/p-?"), ElementsAre("d/p-0", "d/p-1"));
  EXPECT_THAT(list_relative_paths("d/p-{10,0}"), ElementsAre("d/p-0", "d/p-10"));
  EXPECT_THAT(list_relative_paths("e/f," + get_path("e/f")), ElementsAre("e/f", "e/f"));
  EXPECT_THAT(list_relative_paths("e/*"), ElementsAre("e/f", "e/sub/g"));
  EXPECT_THAT([&] { list_relative_paths("e"); }, ThrowsWithMessage("contains the directory sub"));
}

TEST_F(Files, GlobsMatchAsInBash) {
  for (const char* name : {"_b.log", ".c.log", "a.log", "é.log", "08.txt", "09.txt", "10.txt", "{x}1"}) {
    write_file(name, "x");
  }
  EXPECT_THAT(list_relative_paths("*.log"), ElementsAre("_b.log", "a.log", "é.log"));
  EXPECT_THAT(list_relative_paths("?.log"), ElementsAre("a.log", "é.log"));
  EXPECT_THAT(list_relative_paths(".*"), ElementsAre(".c.log"));
  EXPECT_THAT(list_relative_paths("[!_é]*.{log,absent}"), ElementsAre("a.log"));
  EXPECT_THAT(list_relative_paths("{08..10}.txt"), ElementsAre("08.txt", "09.txt", "10.txt"));
  EXPECT_THAT(list_relative_paths("{a.log,0{8,9}.txt}"), ElementsAre("08.txt", "09.txt", "a.log"));
  EXPECT_THAT(list_relative_paths("{x}*"), ElementsAre("{x}1"));
  EXPECT_THAT([&] { list_relative_paths("{a,b}.log"); }, ThrowsWithMessage("b.log: No such file"));
  EXPECT_THAT([&] { list_relative_paths("{1..4000000000}"); }, ThrowsWithMessage("expand to more than"));
}

TEST_F(Files, ExistingLiteralPathTakesPrecedenceOverGlob) {
  write_file("r1", "x");
  for (const char* name : {"x,y", "r[1]", "t12:00.log"}) {
    write_file(name, "x");
    EXPECT_THAT(list_relative_paths(name), ElementsAre(name));
  }
}

TEST_F(Files, ErrorsNameTheUnreadablePath) {
  EXPECT_THAT([&] { list_relative_paths("absent"); }, ThrowsWithMessage("absent: No such file"));
  EXPECT_THAT([&] { list_relative_paths("*.log"); }, ThrowsWithMessage("no file matches " + get_path("*.log")));
  write_file("run.h5", "x");
  EXPECT_THAT([&] { list_relative_paths("run.h5:/edges"); }, ThrowsWithMessage("run.h5:/edges names a dataset"));
  ASSERT_EQ(::mkfifo(get_path("fifo").c_str(), 0600), 0);
  EXPECT_THAT([&] { list_relative_paths("fifo"); }, ThrowsWithMessage("not a regular file"));
}

TEST_F(Files, CommitPublishesOutputDespiteRepeatedAndUnfinishedAttempts) {
  {
    OutputDirectory output(get_path("new/out/"));
    PartWriter straggler(output.get_staging_path(), 0);
    straggler.write("half");
    write_part(output, 0, "a");
    write_part(output, 0, "a");
    write_part(output, 1, std::string(700'000, 'b'));
    EXPECT_FALSE(list_entries("new").contains("out"));
    output.commit(2);
    straggler.finish();
  }
  EXPECT_THAT(list_entries("new"), ElementsAre("out"));
  EXPECT_THAT(list_entries("new/out"), ElementsAre(".parts", "_SUCCESS", "part-00000", "part-00001"));
  EXPECT_EQ(read_file("new/out/part-00000"), "a\n");
  EXPECT_TRUE(read_file("new/out/part-00001") == std::string(700'000, 'b') + "\n");
}

TEST_F(Files, CommitNeverReplacesTheTargetAndRemovesStagingOnFailure) {
  {
    OutputDirectory output(get_path("out"));
    write_part(output, 0, "a");
    EXPECT_THAT([&] { output.commit(2); }, ThrowsWithMessage<Error>("part-00001"));
  }
  EXPECT_THAT(list_entries(), IsEmpty());
  OutputDirectory output(get_path("out"));
  std::filesystem::create_directory(get_path("out"));
  EXPECT_THAT([&] { output.commit(0); }, ThrowsWithMessage("already exists"));
  EXPECT_THAT([&] { OutputDirectory{get_path("out")}; }, ThrowsWithMessage("already exists"));
  EXPECT_THAT(list_entries("out"), IsEmpty());
}

TEST_F(Files, DetectsMissingParts) {
  OutputDirectory output(get_path("out"));
  for (std::size_t partition = 0; partition < 4; ++partition) write_part(output, partition, "a");
  output.commit(4);
  std::filesystem::remove(get_path("out/part-00003"));
  EXPECT_THAT([&] { list_relative_paths("out"); }, ThrowsWithMessage("part-00003 is missing"));
  for (const char* name : {"out/.parts", "out/_SUCCESS", "out/part-00001"}) std::filesystem::remove(get_path(name));
  EXPECT_THAT([&] { list_relative_paths("out"); }, ThrowsWithMessage("part-00001 is missing"));
  EXPECT_EQ(list_relative_paths("out/part-*").size(), 2);
}

TEST_F(Files, FailedWriteReportsThePathAndRemovesTheFile) {
  rlimit original_limit{};
  ::getrlimit(RLIMIT_FSIZE, &original_limit);
  const rlimit small_limit{1000, original_limit.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ::setrlimit(RLIMIT_FSIZE, &small_limit);
  std::string message;
  try {
    FileWriter file(get_path("big"));
    file.write(std::string(5000, 'x'));
    file.finish();
  } catch (const Error& error) {
    message = error.what();
  }
  ::setrlimit(RLIMIT_FSIZE, &original_limit);
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(message, "cannot write " + get_path("big") + ": File too large");
  EXPECT_THAT(list_entries(), IsEmpty());
}

}  // namespace
