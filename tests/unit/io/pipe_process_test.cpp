#include <rekindle/detail/io/pipe_process.hpp>

#include "directory_test.hpp"

namespace {

using namespace rekindle;
using namespace rekindle::detail;
using testing::ElementsAre;

std::vector<std::string> run_pipe(const std::string& command, int line_count, std::function<void()> on_wait = [] {}) {
  const auto append_input = [&](std::string& input) {
    input += std::string(999, 'x') + "\n";
    return line_count-- > 0;
  };
  PipeProcess process(command, {{"GREETING", "hello"}}, append_input, std::move(on_wait));
  std::vector<std::string> output;
  for (auto batch = process.next(); !batch.empty(); batch = process.next()) {
    output.insert(output.end(), batch.begin(), batch.end());
  }
  return output;
}

TEST(Pipe, TransfersMoreThanThePipeCapacity) {
  EXPECT_EQ(run_pipe("cat", 3000).size(), 3000);
  EXPECT_THAT(run_pipe("wc -l", 3000), ElementsAre("3000"));
}

TEST(Pipe, AllowsTheCommandToCloseItsInputOrOutput) {
  EXPECT_THAT(run_pipe("printf $GREETING", 3000), ElementsAre("hello"));
  EXPECT_THAT(run_pipe("exec >&-; test $(wc -l) = 3000", 3000), ElementsAre());
}

TEST(Pipe, ReportsFailureAndCancellation) {
  EXPECT_THAT([] { run_pipe("exit 3", 3000); }, ThrowsWithMessage<Error>("'exit 3' exited with status 3"));
  EXPECT_THAT([] { run_pipe("kill -9 $$", 0); }, ThrowsWithMessage<Error>("killed by signal 9"));
  EXPECT_THROW(run_pipe("sleep 1000", 0, [] { throw Cancelled(); }), Cancelled);
}

}  // namespace
