#include "operations/text.hpp"

#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/report.hpp"

namespace apps {
namespace {

/// A command that reads text files and can write a directory.
class TextCommand : public Command {
 protected:
  void declare_input(po::options_description& description) {
    description.add_options()("input", make_text_value(input_path_, "PATH")->required(),
                              "a text file, a directory or a glob; files may be compressed");
  }

  std::string input_path_;
  std::string output_directory_;
};

class WordCountCommand : public TextCommand {
 public:
  void declare_options(po::options_description& description) override {
    declare_input(description);
    auto add = description.add_options();
    add("output", make_text_value(output_directory_, "DIR"),
        "a new directory for lines of word<TAB>count, sorted bytewise");
    add("top", make_integer_value(top_count_, "N")->default_value(10), "the number of most frequent words to show");
  }

  Report run(Invocation& invocation) override {
    const auto counts = count_words(invocation.ctx.text_file(input_path_)).cache();
    if (!output_directory_.empty()) save_word_counts(counts, output_directory_);
    const std::uint64_t distinct_count = count_distinct_words(counts);
    invocation.mark_loaded();
    const std::uint64_t word_count = sum_word_counts(counts);
    const std::vector<WordCount> top = find_top_words(counts, top_count_);

    Report report{{{"words", word_count}, {"distinct", distinct_count}, {"top", top}},
                  fmt::format("{} words, {} distinct\n", word_count, distinct_count)};
    for (const auto& [word, count] : top) report.text += fmt::format("{:>12}  {}\n", count, word);
    return report;
  }

 private:
  std::int64_t top_count_ = 0;
};

class GrepCommand : public TextCommand {
 public:
  void declare_options(po::options_description& description) override {
    declare_input(description);
    auto add = description.add_options();
    add("pattern", po::value(&patterns_)->multitoken()->value_name("REGEX")->required(),
        "a pattern that each line must match; may be repeated");
    add("output", make_text_value(output_directory_, "DIR"), "a new directory for the matching lines, in input order");
  }

  Report run(Invocation& invocation) override {
    const Lines matches = grep_lines(invocation.ctx.text_file(input_path_), patterns_);
    if (!output_directory_.empty()) save_lines(matches.cache(), output_directory_);
    const std::size_t match_count = count_lines(matches);
    return {Json::object({{"count", match_count}}), fmt::format("{} matching lines\n", match_count)};
  }

 private:
  std::vector<std::string> patterns_;
};

class SortCommand : public TextCommand {
 public:
  void declare_options(po::options_description& description) override {
    declare_input(description);
    description.add_options()("output", make_text_value(output_directory_, "DIR")->required(),
                              "a new directory for the sorted parts");
  }

  Report run(Invocation& invocation) override {
    const Lines lines = invocation.ctx.text_file(input_path_);
    const std::uint64_t line_count = save_and_count_sorted_lines(invocation.ctx, lines, output_directory_);
    return {Json::object({{"lines", line_count}}),
            fmt::format("{} lines sorted into {}\n", line_count, output_directory_)};
  }
};

const Registration wordcount_registration({
    .name = "wordcount",
    .summary = "Count the words of text files",
    .details = "Words are separated by ASCII white space, and are case-sensitive.",
    .example = "wordcount --input book.txt --top 20",
    .create = make_command<WordCountCommand>,
});

const Registration grep_registration({
    .name = "grep",
    .summary = "Count or save the lines that match all patterns",
    .details = "Patterns are regular expressions in RE2's syntax.",
    .example = "grep --input app.log --pattern ERROR --pattern 'block [0-9]+'",
    .create = make_command<GrepCommand>,
});

const Registration sort_registration({
    .name = "sort",
    .summary = "Sort the lines of text files bytewise",
    .details = "",
    .example = "sort --input records.txt --output sorted",
    .create = make_command<SortCommand>,
});

}  // namespace
}  // namespace apps
