#include "operations/text.hpp"

#include "workload.hpp"

namespace bench {
namespace {

Digest run_wordcount(Run& run) {
  apps::save_word_counts(apps::count_words(run.ctx.text_file(run.get_input_path("words.txt"))), run.output_directory);
  return run.make_output_digest();
}

Digest run_grep(Run& run) {
  return make_count_digest(
      apps::count_lines(apps::grep_lines(run.ctx.text_file(run.get_input_path("app.log")), {"ERROR", "HDFS"})));
}

Digest run_sort(Run& run) {
  apps::save_sorted_lines(run.ctx.text_file(run.get_input_path("records.txt")), run.output_directory);
  return run.make_output_digest();
}

const std::array text_registrations{Registration("wordcount", run_wordcount), Registration("grep", run_grep),
                                    Registration("sort", run_sort)};

}  // namespace
}  // namespace bench
