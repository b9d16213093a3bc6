#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace rekindle::checkpoint {

/// The captures and arguments of one operator in a loop's body.
struct BoundValue {
  std::uint64_t key = 0;
  /// The values at the first use: small plain values verbatim, and a digest of each other value.
  std::vector<std::uint64_t> first_words;
  /// For each 64-bit word, whether a later use had a different value.
  std::vector<bool> is_varying;
  std::uint64_t use_count = 0;
};

/// Tracks the values that a loop's body binds to its operators. The iterations before a checkpoint are not run again,
/// so a parameter that has changed since then is detectable only as a constant with a new value.
class BoundValues {
 public:
  BoundValues() = default;
  explicit BoundValues(const std::vector<BoundValue>& saved);
  std::vector<BoundValue> list_values() const;

  /// Until `end_iteration`, collects the arguments of `rk::bind` on the calling thread.
  void begin_iteration();
  static void end_iteration();

  /// Records a new operator, with the values that have been bound since the previous one. `operator_key` is equal for
  /// the operators that one statement creates, and `digest` covers all of the operator. If this is its first use since
  /// the checkpoint, and a word differs that was constant in two or more uses, returns the number of those uses.
  std::optional<std::uint64_t> record_operator(std::uint64_t operator_key, std::uint64_t digest);

 private:
  struct Entry {
    BoundValue value;
    bool is_unverified = false;
  };

  std::map<std::uint64_t, Entry> entries_;
  std::map<std::uint64_t, std::uint64_t> call_counts_;
};

}  // namespace rekindle::checkpoint
