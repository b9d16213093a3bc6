#include <cassert>
#include <rekindle/detail/operators/sort_records.hpp>

namespace rekindle::detail {
namespace {

constexpr std::size_t max_insertion_entries = 24;

void insertion_sort(std::span<SortEntry> entries) {
  for (std::size_t i = 1; i < entries.size(); ++i) {
    const SortEntry entry = entries[i];
    std::size_t position = i;
    for (; position > 0 && entries[position - 1].prefix > entry.prefix; --position)
      entries[position] = entries[position - 1];
    entries[position] = entry;
  }
}

template <class Visit>
void for_each_tie(std::span<SortEntry> entries, Visit visit) {
  for (std::size_t begin = 0, end = 1; begin < entries.size(); begin = end++) {
    while (end < entries.size() && entries[end].prefix == entries[begin].prefix) ++end;
    if (end - begin > 1) visit(entries.subspan(begin, end - begin));
  }
}

/// Returns the end of the common prefix of the texts, compared eight bytes at a time from `offset`.
std::size_t skip_common_prefix(std::span<const SortEntry> entries, const Text* texts, std::size_t offset) {
  const Text first = texts[entries[0].index];
  std::size_t end = first.size();
  for (std::size_t i = 1; i < entries.size() && end > offset; ++i) {
    const Text text = texts[entries[i].index];
    const std::size_t limit = std::min(end, text.size());
    for (end = offset; end + 8 <= limit && std::memcmp(&first[end], &text[end], 8) == 0;) end += 8;
  }
  return end;
}

/// Returns the number of `runs` to merge at once. A merge holds a record of each in memory, so large records lower it.
std::size_t compute_merge_fan_in(std::span<const Block> runs) {
  std::uint64_t max_record_bytes = 1;
  for (const Block& run : runs) {
    for (const Slice& slice : run) {
      max_record_bytes = std::max(max_record_bytes, slice.size_bytes / std::max<std::uint32_t>(1, slice.records));
    }
  }
  return std::clamp<std::uint64_t>(get_memory_budget_bytes() / 4 / max_record_bytes, 2, 32);
}

}  // namespace

void sort_by_prefix(std::span<SortEntry> entries, SortEntry* scratch) {
  if (entries.size() <= max_insertion_entries) return insertion_sort(entries);
  std::uint64_t min_prefix = ~std::uint64_t{0};
  std::uint64_t max_prefix = 0;
  for (const SortEntry& entry : entries) {
    min_prefix = std::min(min_prefix, entry.prefix);
    max_prefix = std::max(max_prefix, entry.prefix);
  }
  if (min_prefix == max_prefix) return;

  // About one bin per entry leaves little for the final insertion pass.
  constexpr int max_bits = 13;
  const int bits = std::min<int>(max_bits, std::bit_width(entries.size()));
  const int shift = std::max<int>(0, static_cast<int>(std::bit_width(max_prefix - min_prefix)) - bits);
  const std::size_t bins = ((max_prefix - min_prefix) >> shift) + 1;
  std::array<std::uint32_t, (1 << max_bits) + 1> starts;
  std::fill_n(starts.begin(), bins + 1, 0);
  for (const SortEntry& entry : entries) ++starts[((entry.prefix - min_prefix) >> shift) + 1];
  for (std::size_t bin = 1; bin < bins; ++bin) starts[bin] += starts[bin - 1];
  for (const SortEntry& entry : entries) scratch[starts[(entry.prefix - min_prefix) >> shift]++] = entry;
  std::copy_n(scratch, entries.size(), entries.begin());
  if (shift == 0) return;
  for (std::size_t bin = 0, begin = 0; bin < bins; begin = starts[bin++]) {
    if (starts[bin] - begin > max_insertion_entries)
      sort_by_prefix(entries.subspan(begin, starts[bin] - begin), scratch);
  }
  insertion_sort(entries);
}

void sort_by_text(std::span<SortEntry> entries, SortEntry* scratch, const Text* texts, bool ascending) {
  // A prefix is seven bytes and the remaining length, capped at eight, so tied texts are either equal or longer.
  constexpr std::size_t step = 7;
  const std::uint64_t flip = ascending ? 0 : ~std::uint64_t{0};
  std::vector<std::pair<std::span<SortEntry>, std::size_t>> pending{{entries, 0}};
  while (!pending.empty()) {
    const auto range = pending.back().first;
    const std::size_t offset = pending.back().second;
    pending.pop_back();
    for (SortEntry& entry : range) {
      const Text text = texts[entry.index];
      entry.prefix =
          ((compute_text_prefix(text, offset) & ~std::uint64_t{0xff}) | std::min(text.size() - offset, step + 1)) ^
          flip;
    }
    sort_by_prefix(range, scratch);
    const SortEntry* prefetched = range.data();
    for_each_tie(range, [&](std::span<SortEntry> tie) {
      if (((tie[0].prefix ^ flip) & 0xff) <= step) return;
      // Ties are usually clustered, and their texts are scattered over the run, so prefetch ahead.
      const SortEntry* const prefetch_end = tie.data() + std::min<std::ptrdiff_t>(32, &range.back() - tie.data());
      for (prefetched = std::max<const SortEntry*>(prefetched, tie.data()); prefetched < prefetch_end; ++prefetched) {
        const Text text = texts[prefetched->index];
        __builtin_prefetch(text.data() + offset);
        __builtin_prefetch(text.data() + text.size());
      }
      const auto get_suffix = [&](const SortEntry& entry) { return texts[entry.index].substr(offset + step); };
      if (std::ranges::adjacent_find(tie, std::not_equal_to(), get_suffix) == tie.end()) return;
      pending.emplace_back(tie, skip_common_prefix(tie, texts, offset + step));
    });
  }
}

KeySorterBase::KeySorterBase() = default;
KeySorterBase::~KeySorterBase() = default;

Text* KeySorterBase::prepare_texts(std::size_t count) {
  SortEntry* const entries = prepare_entries(count);
  for (std::uint32_t index = 0; index < count; ++index) entries[index].index = index;
  texts_.resize(count);
  return texts_.data();
}

SortEntry* KeySorterBase::prepare_entries(std::size_t count) {
  entries_.resize(count);
  scratch_.resize(count);
  return entries_.data();
}

const SortEntry* KeySorterBase::sort_texts(bool ascending) {
  sort_by_text({entries_.data(), entries_.size()}, scratch_.data(), texts_.data(), ascending);
  return entries_.data();
}

const SortEntry* KeySorterBase::sort_entries() {
  sort_by_prefix({entries_.data(), entries_.size()}, scratch_.data());
  return entries_.data();
}

void KeySorterBase::sort_ties(FunctionRef<bool(std::uint32_t, std::uint32_t)> less) {
  const std::span entries(entries_.data(), entries_.size());
  const auto is_before = [&](const SortEntry& a, const SortEntry& b) { return less(a.index, b.index); };
  for_each_tie(entries, [&](std::span<SortEntry> tie) {
    if (!std::ranges::is_sorted(tie, is_before)) std::ranges::stable_sort(tie, is_before);
  });
}

std::vector<Block> split_into_runs(Block block) {
  // The sort is stable, so unlike the size of a table, that of a run may depend on the budget.
  const std::uint64_t max_run_bytes = std::clamp<std::uint64_t>(get_memory_budget_bytes() / 128, 8 << 20, 64 << 20);
  const std::uint64_t max_run_records = max_run_bytes / 32;
  std::vector<Block> runs;
  std::uint64_t bytes = 0;
  std::uint64_t records = 0;
  for (Slice& slice : block) {
    bytes += slice.size_bytes;
    records += slice.records;
    if (runs.empty() || bytes > max_run_bytes || records > max_run_records) {
      runs.emplace_back();
      bytes = slice.size_bytes;
      records = slice.records;
    }
    runs.back().push_back(std::move(slice));
  }
  return runs;
}

Block sort_externally(Task& task, std::vector<Block> runs, FunctionRef<Block(const Block&)> sort_run,
                      FunctionRef<Block(Block*, std::size_t)> merge) {
  assert(!runs.empty());
  for (Block& run : runs) {
    task.check_cancelled();
    run = sort_run(run);
  }
  const std::size_t fan_in = compute_merge_fan_in(runs);
  while (runs.size() > 1) {
    std::vector<Block> merged_runs;
    for (std::size_t first = 0; first < runs.size(); first += fan_in) {
      merged_runs.push_back(merge(&runs[first], std::min(fan_in, runs.size() - first)));
    }
    runs = std::move(merged_runs);
  }
  return std::move(runs[0]);
}

}  // namespace rekindle::detail
