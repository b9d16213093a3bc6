#pragma once

#include <functional>
#include <vector>

namespace apps {

/// The value and gradient of a smooth function at one point.
struct Evaluation {
  std::vector<double> point;
  double value = 0;
  std::vector<double> gradient;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(point, value, gradient);
  }
};

/// Limited-memory BFGS for convex functions. Serialisable, so that a checkpoint can hold it.
class Lbfgs {
 public:
  using Function = std::function<Evaluation(std::vector<double> point)>;

  Lbfgs() = default;
  explicit Lbfgs(Evaluation start) : current_(std::move(start)) {}

  const Evaluation& get_current() const { return current_; }

  /// Runs one line search. Returns false, with the point unchanged, if rounding error prevents a decrease.
  /// `value_error` bounds the relative rounding error of the function's values.
  bool take_step(const Function& evaluate, double value_error = 0);

  template <class Archive>
  void serialize(Archive& archive) {
    archive(current_, steps_, gradient_changes_);
  }

 private:
  std::vector<double> compute_direction() const;
  void accept_point(Evaluation next);

  Evaluation current_;
  std::vector<std::vector<double>> steps_;  // oldest first
  std::vector<std::vector<double>> gradient_changes_;
};

}  // namespace apps
