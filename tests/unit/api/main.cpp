// The tests of the public API. CTest runs them on in-process workers (--workers N), and tests/cli/test_api.py under
// mpirun. "As Spark" marks results that were observed on Spark 4.1.2, and "Spark gives" those that differ on purpose.
#include <rekindle/parse_number.hpp>

#include "runtime/run.hpp"
#include "unit/api/support.hpp"

namespace {

rk::Context* context = nullptr;

}  // namespace

rk::Context& ctx() { return *context; }

Ints ints(const std::vector<Int>& records, Int partitions) { return ctx().parallelize(records, partitions); }
rk::Rdd<double> doubles(const std::vector<double>& records, Int partitions) {
  return ctx().parallelize(records, partitions);
}
Words words(const std::vector<std::string>& records, Int partitions) { return ctx().parallelize(records, partitions); }
Pairs pairs(const std::vector<Pair>& records, Int partitions) { return ctx().parallelize(records, partitions); }
rk::Rdd<Named> named(const std::vector<Named>& records, Int partitions) {
  return ctx().parallelize(records, partitions);
}
Ints count_to(Int end, Int partitions) { return ctx().range(0, end, 1, partitions); }
Pairs modulo_keys(const Ints& numbers, Int keys) {
  return numbers.key_by([keys](Int i) { return i % keys; });
}
Ints counted(const Ints& numbers, const rk::Accumulator<Int>& evaluations) {
  return numbers.map(
      [](Int i, const rk::Accumulator<Int>& counter) {
        counter += 1;
        return i;
      },
      evaluations);
}

testing::AssertionResult fails(const std::function<void()>& work, std::string_view expected_text) {
  try {
    work();
  } catch (const rk::Error& error) {
    return testing::AssertionResult(rk::contains(error.what(), expected_text)) << "the error was: " << error.what();
  }
  return testing::AssertionFailure() << "no error was thrown";
}

std::string show_number(double number) {
  std::array<char, 32> digits;
  return std::isnan(number) ? "nan"
                            : std::string(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
}

std::string show_list(const std::vector<std::string>& items, char open, char close) {
  std::string text(1, open);
  for (const std::string& item : items) text.append(&item == items.data() ? "" : ",").append(item);
  return text + close;
}

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  const auto run_tests = [](rk::Context& run_context) {
    context = &run_context;
    throw rk::Exit{RUN_ALL_TESTS()};
  };
  if (argc < 3 || std::string_view(argv[1]) != "--workers") return rk::run(argc, argv, run_tests);
  const int worker_count = rk::parse_number<int>(argv[2]).value();
  return rk::detail::run_in_process(argc - 2, argv + 2, worker_count, run_tests);
}
