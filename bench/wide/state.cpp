// Shared variables, storage levels and checkpoints.
#include "wide/survey.hpp"
#include "wide/temporary_directory.hpp"

namespace bench::wide {
namespace {

void survey_shared(Survey& survey, const rk::Rdd<Int>& in, const std::vector<Int>& items) {
  std::vector<Int> table;
  const Setup setup(survey, [&] { table.assign(survey.record_count / 10 + 1, 1); });
  const auto look_up = [](Int x, const rk::Broadcast<std::vector<Int>>& shared) { return (*shared)[x / 10]; };
  survey.compare(
      "broadcast", [&] { return in.map(look_up, survey.ctx.broadcast(table)).sum(); },
      [&] { return std::ranges::fold_left(items, Int{0}, [&](Int sum, Int x) { return sum + table[x / 10]; }); });
  survey.compare(
      "accumulator (scan)",
      [&] {
        const auto total = survey.ctx.long_accumulator();
        in.foreach ([](Int x, const rk::Accumulator<Int>& sum) { sum += x; }, total);
        return total.value();
      },
      [&] { return std::ranges::fold_left(items, Int{0}, std::plus()); });
  survey.compare(
      "collection_accumulator",
      [&] {
        const auto found = survey.ctx.collection_accumulator<Int>();
        in.foreach (
            [](Int x, const rk::CollectionAccumulator<Int>& out) {
              if (x % 10 == 0) out.add(x);
            },
            found);
        return get_size(found.value());
      },
      [&] {
        return materialize<Int>(items, [](auto& out, Int x) {
          if (x % 10 == 0) out.push_back(x);
        });
      });
}

void survey_storage(Survey& survey, const rk::Rdd<Int>& in, const std::vector<Int>& items) {
  const auto copy = [&] { return in.map([](Int x) { return x; }); };
  survey.compare(
      "local_checkpoint", [&] { return copy().local_checkpoint().count(); },
      [&] { return get_size(std::array{std::vector(items), std::vector(items)}[1]); });
  const TemporaryDirectory directory;
  const auto write = [&] {
    directory.write_numbers("bytes", items);
    return get_size(items);
  };
  survey.compare("persist on disk", [&] { return copy().persist(rk::StorageLevel::disk).count(); }, write);
  if (survey.ctx.options().checkpoint_dir.empty()) return;
  survey.compare(
      "checkpoint",
      [&] {
        copy().checkpoint();
        return survey.record_count;
      },
      write);
}

}  // namespace

void survey_state(Survey& survey) {
  const Input<Int> input = make_random_numbers(survey);
  for (const auto part : {survey_shared, survey_storage}) part(survey, input.rdd, input.items);
}

}  // namespace bench::wide
