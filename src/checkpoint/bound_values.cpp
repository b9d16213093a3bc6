#include "checkpoint/bound_values.hpp"

#include <rekindle/detail/execution/node.hpp>
#include <rekindle/function.hpp>

#include "checkpoint/digest.hpp"

namespace rekindle {
namespace {

/// Set while this thread runs the body of a loop with checkpoints.
thread_local std::optional<std::vector<std::uint64_t>> bound_words;

}  // namespace

void detail::note_bound_value(const void* value, std::string (*encode)(const void*), bool is_plain) {
  constexpr std::size_t max_plain_bytes = 256;
  if (!bound_words) return;
  const Code code = encode_code(0, value, encode);
  const std::string& bytes = code.identity_bytes ? *code.identity_bytes : code.bytes;
  if (!is_plain || bytes.size() > max_plain_bytes) return bound_words->push_back(checkpoint::compute_digest(bytes));
  for (std::size_t offset = 0; offset < bytes.size(); offset += sizeof(std::uint64_t))
    bytes.copy(reinterpret_cast<char*>(&bound_words->emplace_back()), sizeof(std::uint64_t), offset);
}

namespace checkpoint {

BoundValues::BoundValues(const std::vector<BoundValue>& saved) {
  for (const BoundValue& value : saved) entries_[value.key] = {value, true};
}

std::vector<BoundValue> BoundValues::list_values() const {
  std::vector<BoundValue> values;
  values.reserve(entries_.size());
  for (const auto& [key, entry] : entries_) values.push_back(entry.value);
  return values;
}

void BoundValues::begin_iteration() {
  call_counts_.clear();
  bound_words.emplace();
}

void BoundValues::end_iteration() { bound_words.reset(); }

std::optional<std::uint64_t> BoundValues::record_operator(std::uint64_t operator_key, std::uint64_t digest) {
  constexpr std::uint64_t max_calls_per_iteration = 64;
  std::vector<std::uint64_t> words = std::exchange(bound_words.value(), {});
  words.insert(words.begin(), digest);
  const std::uint64_t call_index = call_counts_[operator_key]++;
  if (call_index >= max_calls_per_iteration) return std::nullopt;

  const std::uint64_t key = compute_digest(call_index, operator_key);
  auto& [value, is_unverified] = entries_[key];
  if (value.use_count == 0) value = {key, words, std::vector<bool>(words.size())};
  bool has_constant_changed = false;
  for (std::size_t index = 0; index < value.first_words.size(); ++index) {
    if (index < words.size() && words[index] == value.first_words[index]) continue;
    has_constant_changed = has_constant_changed || !value.is_varying[index];
    value.is_varying[index] = true;
  }
  const std::uint64_t earlier_use_count = value.use_count++;
  const bool may_be_changed_parameter =
      std::exchange(is_unverified, false) && has_constant_changed && earlier_use_count >= 2;
  return may_be_changed_parameter ? std::optional(earlier_use_count) : std::nullopt;
}

}  // namespace checkpoint
}  // namespace rekindle
