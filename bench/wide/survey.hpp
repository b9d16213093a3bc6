#pragma once

#include <rekindle/rekindle.hpp>

#include "splitmix.hpp"

namespace bench::wide {

namespace rk = rekindle;
using Int = std::int64_t;

/// Runs a job and returns a value, such as a count, on which Rekindle and the loop must agree.
using Work = std::function<double()>;

/// Times operations beside plain single-threaded loops that do the same job on a `std::vector`, and prints a line for
/// each.
class Survey {
 public:
  struct Case {
    std::string name;
    Work run_rekindle;
  };

  Survey(rk::Context& ctx, Int record_count, std::function<bool(const std::string&)> is_selected, bool with_loops)
      : ctx(ctx), record_count(record_count), with_loops(with_loops), is_selected_(std::move(is_selected)) {}

  void compare(const std::vector<Case>& cases, const Work& loop);
  void compare(std::string name, Work run_rekindle, const Work& loop) {
    compare({{std::move(name), std::move(run_rekindle)}}, loop);
  }

  rk::Context& ctx;
  const Int record_count;
  const bool with_loops;
  /// Appended to the name of each case.
  std::string label;

 private:
  friend class Setup;
  std::function<bool(const std::string&)> is_selected_;
  std::vector<std::function<void()>> setups_;
};

/// Runs `prepare` untimed, before the first selected case in its scope.
class Setup {
 public:
  Setup(Survey& survey, std::function<void()> prepare) : survey_(survey) {
    survey.setups_.push_back(std::move(prepare));
  }
  Setup(const Setup&) = delete;
  ~Setup() { survey_.setups_.pop_back(); }

 private:
  Survey& survey_;
};

/// A cached RDD and, for the loops, a vector of the same records.
template <class T>
struct Input {
  Input(Survey& survey, const rk::Rdd<T>& records)
      : rdd(records.cache()), setup(survey, [this, &survey] {
          if (survey.with_loops) {
            items = rdd.collect();
          } else {
            rdd.count();
          }
        }) {}

  rk::Rdd<T> rdd;
  std::vector<T> items;
  Setup setup;
};

/// `record_count` random integers in [0, `record_count`).
Input<Int> make_random_numbers(Survey& survey);

/// Keeps the compiler from dropping work whose result is unused.
template <class T>
double get_size(const T& container) {
  asm volatile("" : : "r"(&container) : "memory");
  return static_cast<double>(container.size());
}

/// Stores a result and returns its record count: Rekindle's in a cache, and the loop's in a vector that
/// `add(out, item)` fills.
template <class T>
double materialize(const rk::Rdd<T>& result) {
  return static_cast<double>(result.cache().count());
}
template <class U, class T, class Add>
double materialize(const std::vector<T>& items, Add add, std::size_t growth = 1) {
  std::vector<U> out;
  out.reserve(growth * items.size());
  for (const T& item : items) add(out, item);
  return get_size(out);
}

void survey_transformations(Survey& survey);
void survey_actions(Survey& survey);
void survey_state(Survey& survey);
void survey_files(Survey& survey);
void survey_combining(Survey& survey);
void survey_grouping(Survey& survey);
void survey_joining(Survey& survey);
void survey_ordering(Survey& survey);

}  // namespace bench::wide
