#include <sys/mman.h>

#include <cstring>
#include <random>

#include <rekindle/text.hpp>

#include "directory_test.hpp"
#include "io/text/line_reader.hpp"
#include "io/text/text_plan.hpp"

namespace {

using namespace rekindle;
using namespace rekindle::detail;
using namespace std::string_literals;
using Lines = std::vector<std::string>;

Lines read_lines(const std::string& pattern, std::size_t partitions = 0) {
  Lines lines;
  for (const auto& partition : plan_text_partitions(list_files(pattern), partitions)) {
    LineReader reader(partition);
    for (auto batch = reader.next(); !batch.empty(); batch = reader.next()) {
      lines.insert(lines.end(), batch.begin(), batch.end());
    }
  }
  return lines;
}

Lines split_reference_lines(const std::string& text) {
  Lines lines(1);
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\n' && text[i] != '\r') {
      lines.back() += text[i];
      continue;
    }
    i += text.compare(i, 2, "\r\n") == 0;
    lines.emplace_back();
  }
  if (lines.back().empty()) lines.pop_back();
  return lines;
}

std::string make_random_text(std::mt19937& random, std::size_t size, std::string_view alphabet) {
  std::string text(size, ' ');
  for (char& c : text) c = alphabet[random() % alphabet.size()];
  return text;
}

// The result of Python's gzip.compress(b"a\nb\n", mtime=0).
const std::string gzipped = "\x1f\x8b\x08\0\0\0\0\0\x02\x03\x4b\xe4\x4a\xe2\x02\0\x97\x2a\x57\x18\x04\0\0\0"s;

using TextFiles = DirectoryTest;

TEST_F(TextFiles, ReadsEachLineOnceForAnySplitBoundaries) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const std::string alphabets[] = {"ab\r\n", "\r\n", std::string(90, 'x') + "\r\n"};
  for (int iteration = 0; iteration < 150; ++iteration) {
    const auto text =
        make_random_text(random, random() % (iteration % 25 == 0 ? 300'000 : 200), alphabets[iteration % 3]);
    const auto file = write_file("text", text);
    for (const std::size_t partitions : {1, 2, 7, 200}) {
      ASSERT_EQ(read_lines(file, partitions), split_reference_lines(text));
    }
  }
}

TEST_F(TextFiles, LinesMayBeLongerThanAnyBuffer) {
  const Lines lines = {"a", std::string(3'000'000, 'x'), "", std::string(500'000, 'y')};
  const auto file = write_file("text", lines[0] + "\n" + lines[1] + "\r\n\r" + lines[3]);
  for (const std::size_t partitions : {1, 3, 50}) EXPECT_TRUE(read_lines(file, partitions) == lines);
}

TEST_F(TextFiles, OnlyTheLeadingBomIsDroppedAndOtherBytesAreKept) {
  const auto file = write_file("text", "\xef\xbb\xbfx\n\xef\xbb\xbfy\ncaf\xe9\0!"s);
  for (std::size_t partitions = 1; partitions < 17; ++partitions) {
    EXPECT_EQ(read_lines(file, partitions), (Lines{"x", "\xef\xbb\xbfy", "caf\xe9\0!"s}));
  }
  EXPECT_EQ(read_text(list_files(file)[0]), read_file("text"));
  EXPECT_EQ(read_lines(write_file("bare", "\xef\xbb\xbf")), Lines{});
}

TEST_F(TextFiles, GzipIsIdentifiedBySignatureAndNeverSplit) {
  EXPECT_EQ(read_lines(write_file("two.txt", gzipped + gzipped + "\0\0"s), 4), (Lines{"a", "b", "a", "b"}));
  EXPECT_EQ(plan_text_partitions(list_files(get_path("two.txt")), 4).size(), 1);
  EXPECT_THAT([&] { read_lines(write_file("truncated.gz", gzipped.substr(0, 20))); },
              ThrowsWithMessage("truncated.gz is a truncated or corrupt gzip file: unexpected end"));
  EXPECT_THAT([&] { read_lines(write_file("tail.gz", gzipped + "junk")); },
              ThrowsWithMessage("tail.gz is a truncated or corrupt gzip file: unexpected data"));
  EXPECT_THAT([&] { read_lines(write_file("x.zst", "\x28\xb5\x2f\xfd...")); }, ThrowsWithMessage("zstd"));
}

TEST_F(TextFiles, WholeFilesRejectBinaryData) {
  const auto read_content = [&](const std::string& content) {
    return read_text(list_files(write_file("data", content))[0]);
  };
  EXPECT_EQ(read_content(gzipped), "a\nb\n");
  EXPECT_THAT([&] { read_content("SQLite format 3\0"s); }, ThrowsWithMessage("data is an SQLite database, not text"));
  EXPECT_THAT([&] { read_content(std::string(9000, '\n') + "\1\0"s); },
              ThrowsWithMessage("data:9001: the line is binary data"));
}

TEST_F(TextFiles, ConvertsUtf16ToUtf8) {
  EXPECT_EQ(read_lines(write_file("little", "\xff\xfe\xe9\0\r\0\n\0\xac\x20\x3d\xd8\0\xde"s), 3), (Lines{"é", "€😀"}));
  EXPECT_EQ(read_lines(write_file("big", "\xfe\xff\0x\0\n"s)), Lines{"x"});
  EXPECT_THAT([&] { read_lines(write_file("odd", "\xff\xfex\0y"s)); }, ThrowsWithMessage("not valid at byte 4"));
}

TEST_F(TextFiles, DecodesUtf16SurrogatePairsAcrossBufferBoundaries) {
  // With one of the two prefixes, any buffer boundary inside the run of pairs divides a pair.
  for (const std::string prefix : {"", "x"}) {
    std::string expected = prefix;
    std::string little_endian = prefix.empty() ? "\xff\xfe"s : "\xff\xfex\0"s;
    for (int index = 0; index < 100'000; ++index) {
      expected += "😀";
      little_endian += "\x3d\xd8\0\xde"s;
    }
    std::string big_endian = little_endian;
    for (std::size_t offset = 0; offset < big_endian.size(); offset += 2) {
      std::swap(big_endian[offset], big_endian[offset + 1]);
    }
    for (const std::string& content : {little_endian, big_endian}) {
      const std::string file = write_file("text", content);
      EXPECT_TRUE(read_lines(file) == Lines{expected});
      EXPECT_TRUE(read_text(list_files(file)[0]) == expected);
    }
  }
}

TEST_F(TextFiles, ReportsTheOffsetOfAnUnpairedUtf16Surrogate) {
  const std::string high_surrogate = "\x3d\xd8";
  const std::string low_surrogate = "\0\xde"s;
  // The first read converts 1,365 code units, so these offsets include both sides of a buffer boundary.
  for (const int unit_count : {0, 1, 1363, 1364, 1365, 100'000}) {
    std::string prefix = "\xff\xfe";
    for (int index = 0; index < unit_count; ++index) prefix += "x\0"s;
    for (const std::string& tail : {high_surrogate, high_surrogate + "y", high_surrogate + "y\0"s,
                                    high_surrogate + high_surrogate, low_surrogate, low_surrogate + "y\0"s}) {
      const std::string file = write_file("text", prefix + tail);
      EXPECT_THAT([&] { read_lines(file); },
                  testing::ThrowsMessage<InputError>(testing::EndsWith("at byte " + std::to_string(prefix.size()))));
    }
  }
}

TEST_F(TextFiles, LocatesLinesByNumber) {
  std::string text;
  for (int number = 1; number <= 3000; ++number) text += std::to_string(number) + "\r\n";
  for (const auto& partition :
       plan_text_partitions(list_files(write_file("a", text) + "," + write_file("b", text)), 3)) {
    LineReader reader(partition);
    for (auto batch = reader.next(); !batch.empty(); batch = reader.next()) {
      EXPECT_EQ(std::to_string(reader.locate_line(batch.size() - 1).number), batch.back());
    }
  }
}

TEST_F(TextFiles, RejectsAModifiedFile) {
  const auto partitions = plan_text_partitions(list_files(write_file("text", std::string(1'000'000, '\n'))), 1);
  LineReader reader(partitions[0]);
  reader.next();
  write_file("text", "shorter");
  const auto read_to_end = [&] {
    while (!reader.next().empty()) {
    }
  };
  EXPECT_THAT(read_to_end, ThrowsWithMessage("has changed"));
  EXPECT_THAT([&] { LineReader(partitions[0]).next(); }, ThrowsWithMessage("has changed"));
  EXPECT_THAT([&] { partitions[0].splits[0].file.check_unchanged(); }, ThrowsWithMessage("has changed"));
}

TEST(Text, WordsAndSearchMatchTheStandardLibraryNextToGuardPages) {
  const std::size_t page_bytes = ::sysconf(_SC_PAGESIZE);
  char* const pages =
      static_cast<char*>(::mmap(nullptr, 3 * page_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(::mprotect(pages + page_bytes, page_bytes, PROT_READ | PROT_WRITE), 0);
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed)
  const std::string alphabets[] = {"ab \t\n\v\f\r\x08\x0e\xa0\0"s, std::string(60, 'a') + " ", "ab"};
  for (int iteration = 0; iteration < 6000; ++iteration) {
    const auto text = make_random_text(random, random() % 260, alphabets[iteration % 3]);
    char* const address = iteration % 2 ? pages + page_bytes : pages + 2 * page_bytes - text.size();
    const Text line(address, text.copy(address, text.size()));

    Lines words;
    for_each_word(line, [&](Text word) { words.push_back(word); });
    std::istringstream stream(text);
    ASSERT_EQ(words, Lines(std::istream_iterator<std::string>(stream), {}));

    const auto needle = make_random_text(random, random() % (iteration % 5 ? 8 : 70), alphabets[iteration % 3]);
    ASSERT_EQ(find(line, needle), text.find(needle));
  }
  ::munmap(pages, 3 * page_bytes);
}

}  // namespace
