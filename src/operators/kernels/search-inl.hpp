// Nearest centres. A tile of rows is transposed, a row to a lane, and scored against each centre on the coarse filter
// of distance_filters.hpp. A row is resolved if its two lowest scores differ by more than the error bound.
// A tile with many unresolved rows also passes the fine filter. The remaining rows are searched in double precision.

// Highway includes this once for each instruction set, and flips the macro in between.
#if defined(REKINDLE_KERNELS_SEARCH) == defined(HWY_TARGET_TOGGLE)
#ifdef REKINDLE_KERNELS_SEARCH
#undef REKINDLE_KERNELS_SEARCH
#else
#define REKINDLE_KERNELS_SEARCH
#endif

#include <hwy/aligned_allocator.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace rekindle::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::ScalableTag<double> doubles;
constexpr hn::ScalableTag<float> floats;
constexpr hn::ScalableTag<std::int32_t> ints;
constexpr hn::ScalableTag<std::int16_t> shorts;
using Doubles = hn::Vec<hn::ScalableTag<double>>;
using Floats = hn::Vec<hn::ScalableTag<float>>;
using Ints = hn::Vec<hn::ScalableTag<std::int32_t>>;

constexpr std::size_t lanes = hn::MaxLanes(floats);
constexpr std::size_t half = lanes / 2;
constexpr std::size_t tile_vectors = 2;
constexpr std::size_t tile_rows = tile_vectors * lanes;

/// `lanes` cells of a row from `column` on, scaled and shifted. Those beyond `width` count as 0.
template <bool Whole>
HWY_INLINE Floats load_floats(const double* row, std::size_t column, std::size_t width, Doubles scale,
                              const double* shift) {
  const auto load = [&](std::size_t offset) HWY_ATTR {
    const Doubles cells =
        Whole ? hn::LoadU(doubles, row + offset) : hn::LoadN(doubles, row + offset, width - std::min(width, offset));
    return hn::DemoteTo(hn::Half<hn::ScalableTag<float>>(),
                        hn::MulSub(cells, scale, hn::LoadU(doubles, shift + offset)));
  };
  return hn::Combine(floats, load(column + half), load(column));
}

/// `lanes` words of a row.
template <bool Whole, class Word>
HWY_INLINE Ints load_words(const double* row, std::size_t column, std::size_t width, Doubles scale,
                           const double* shift) {
  const Ints low = hn::BitCast(ints, load_floats<Whole>(row, column, width, scale, shift));
  if constexpr (std::is_same_v<Word, float>) {
    return low;
  } else {
    // The bit patterns of floats near `grid_zero` are consecutive integers. All others, NaN too, saturate.
    const Ints zero = hn::BitCast(ints, hn::Set(floats, CoarseFilter::grid_zero));
    const Ints high = Whole || column + lanes < width
                          ? hn::BitCast(ints, load_floats<Whole>(row, column + lanes, width, scale, shift))
                          : zero;
    return hn::BitCast(ints, hn::OrderedDemote2To(shorts, hn::Sub(low, zero), hn::Sub(high, zero)));
  }
}

/// Transposes 4 by 4 words within each 128-bit block, where shuffles are cheap, and then the blocks.
HWY_INLINE void transpose_vectors(Ints* square) {
  HWY_UNROLL(8)
  for (std::size_t pass = 0; pass < lanes / 2; ++pass) {
    Ints* quad = square + pass / 2 * 4;
    const Ints previous[4] = {quad[0], quad[1], quad[2], quad[3]};
    HWY_UNROLL(2)
    for (std::size_t i = 0; i < 2; ++i) {
      quad[2 * i] = hn::InterleaveLower(ints, previous[i], previous[i + 2]);
      quad[2 * i + 1] = hn::InterleaveUpper(ints, previous[i], previous[i + 2]);
    }
  }
  HWY_UNROLL(2)
  for (std::size_t distance = 4; distance < lanes; distance *= 2) {
    HWY_UNROLL(16)
    for (std::size_t i = 0; i < lanes; ++i) {
      if ((i & distance) != 0) continue;
      const Ints low = square[i];
      const Ints high = square[i + distance];
      square[i] = distance == half ? hn::ConcatLowerLower(ints, high, low) : hn::InterleaveEvenBlocks(ints, low, high);
      square[i + distance] =
          distance == half ? hn::ConcatUpperUpper(ints, high, low) : hn::InterleaveOddBlocks(ints, low, high);
    }
  }
}

template <class Word>
HWY_INLINE Floats compute_squared_norms(const Ints* square) {
  if constexpr (std::is_same_v<Word, float>) {
    Floats sum = hn::Zero(floats);
    HWY_UNROLL(16)
    for (std::size_t i = 0; i < lanes; ++i)
      sum = hn::MulAdd(hn::BitCast(floats, square[i]), hn::BitCast(floats, square[i]), sum);
    return sum;
  } else {
    // A word gives up to 2^31, so the sum is taken in units of 32, and rounded up.
    constexpr hn::ScalableTag<std::uint32_t> unsigned_ints;
    auto sum = hn::Set(unsigned_ints, lanes);
    HWY_UNROLL(16)
    for (std::size_t i = 0; i < lanes; ++i) {
      const auto cells = hn::BitCast(shorts, square[i]);
      sum = hn::Add(sum, hn::ShiftRight<5>(hn::BitCast(unsigned_ints, hn::WidenMulPairwiseAdd(ints, cells, cells))));
    }
    return hn::Mul(hn::ConvertTo(floats, hn::BitCast(ints, sum)), hn::Set(floats, 32));
  }
}

/// Writes `lanes` words of `lanes` rows to the tile, and adds their squares to `norms`.
template <bool Whole, class Word>
HWY_INLINE void transpose_square(const RowView* rows, std::size_t column, std::size_t width,
                                 const DistanceFilter<Word>& filter, std::int32_t* tile, Floats& norms) {
  const Doubles scale = hn::Set(doubles, filter.scale);
  Ints square[lanes];
  HWY_UNROLL(16)
  for (std::size_t row = 0; row < lanes; ++row) {
    check_size("nearest centres: a row", rows[row].size(), width);
    square[row] = load_words<Whole, Word>(rows[row].data(), column, width, scale, filter.shift.data());
  }
  transpose_vectors(square);
  HWY_UNROLL(16)
  for (std::size_t i = 0; i < lanes; ++i) hn::Store(square[i], ints, tile + i * tile_rows);
  norms = hn::Add(norms, compute_squared_norms<Word>(square));
}

template <class Word>
HWY_INLINE void transpose_tile(const RowView* rows, std::size_t width, const DistanceFilter<Word>& filter,
                               std::int32_t* tile, Floats* norms) {
  constexpr std::size_t step = std::is_same_v<Word, float> ? lanes : 2 * lanes;
  for (std::size_t row = 0; row < tile_rows; row += lanes) {
    std::int32_t* square = tile + row;
    Floats& norm = norms[row / lanes] = hn::Zero(floats);
    std::size_t column = 0;
    for (; column + step <= width; column += step, square += lanes * tile_rows) {
      transpose_square<true>(rows + row, column, width, filter, square, norm);
    }
    if (column < width) transpose_square<false>(rows + row, column, width, filter, square, norm);
  }
}

HWY_INLINE Floats add_product(Floats left, Floats right, Floats sum) { return hn::MulAdd(left, right, sum); }
HWY_INLINE Ints add_product(Ints left, Ints right, Ints sum) {
  return hn::Add(sum, hn::WidenMulPairwiseAdd(ints, hn::BitCast(shorts, left), hn::BitCast(shorts, right)));
}

/// The two lowest scores so far, for the rows in one vector.
template <class Word>
struct LowestScores {
  hn::Vec<hn::ScalableTag<Word>> best;
  hn::Vec<hn::ScalableTag<Word>> second;
  Ints label;
};

/// Distributes the prefetching of one tile's bytes over the steps that score a tile.
struct PrefetchSchedule {
  Prefetcher<2> prefetcher;
  std::size_t step_bytes;

  void step() { prefetcher.step(step_bytes); }
};

/// Adds the terms of `Count` words, which stay in registers, to a tile's scores for a run of centres.
template <std::size_t Count, bool Starts, class Word>
HWY_INLINE void add_terms(const std::int32_t* tile, const DistanceFilter<Word>& filter, std::size_t word,
                          std::size_t first, std::size_t count, Word* scores, PrefetchSchedule& prefetcher) {
  constexpr hn::ScalableTag<Word> words;
  hn::Vec<hn::ScalableTag<Word>> cells[Count * tile_vectors];
  HWY_UNROLL(16)
  for (std::size_t i = 0; i < Count * tile_vectors; ++i) {
    cells[i] = hn::BitCast(words, hn::Load(ints, tile + word * tile_rows + i * lanes));
  }
  const std::size_t stride = filter.words;
  const Word* coordinates = filter.coordinates.data() + first * stride + word;
  const Word* offsets = filter.offsets.data() + first;
  for (std::size_t c = 0; c < count; ++c, coordinates += stride, scores += tile_rows) {
    prefetcher.step();
    auto low = Starts ? hn::Set(words, offsets[c]) : hn::Load(words, scores);
    auto high = Starts ? low : hn::Load(words, scores + lanes);
    HWY_UNROLL(8)
    for (std::size_t i = 0; i < Count; ++i) {
      const auto coordinate = hn::Set(words, coordinates[i]);
      low = add_product(coordinate, cells[2 * i], low);
      high = add_product(coordinate, cells[2 * i + 1], high);
    }
    hn::Store(low, words, scores);
    hn::Store(high, words, scores + lanes);
  }
}

constexpr std::size_t words_per_pass = 4;

template <class Word>
HWY_INLINE void score_centers(const std::int32_t* tile, const DistanceFilter<Word>& filter, std::size_t first,
                              std::size_t count, Word* scores, PrefetchSchedule& prefetcher) {
  std::size_t word = (filter.words - 1) % words_per_pass + 1;
  switch (word) {
    case 1: add_terms<1, true>(tile, filter, 0, first, count, scores, prefetcher); break;
    case 2: add_terms<2, true>(tile, filter, 0, first, count, scores, prefetcher); break;
    case 3: add_terms<3, true>(tile, filter, 0, first, count, scores, prefetcher); break;
    default: add_terms<4, true>(tile, filter, 0, first, count, scores, prefetcher);
  }
  for (; word < filter.words; word += words_per_pass) {
    add_terms<words_per_pass, false>(tile, filter, word, first, count, scores, prefetcher);
  }
}

template <class Word>
HWY_INLINE void rank_scores(const Word* scores, std::size_t first, std::size_t count,
                            LowestScores<Word>* lowest_scores) {
  Ints label = hn::Set(ints, static_cast<std::int32_t>(first));
  HWY_UNROLL(2)
  for (std::size_t c = 0; c < count; ++c, label = hn::Add(label, hn::Set(ints, 1))) {
    HWY_UNROLL(2)
    for (std::size_t v = 0; v < tile_vectors; ++v) {
      const auto score = hn::Load(hn::ScalableTag<Word>(), scores + c * tile_rows + v * lanes);
      LowestScores<Word>& lowest = lowest_scores[v];
      lowest.label = hn::IfThenElse(hn::RebindMask(ints, hn::Lt(score, lowest.best)), label, lowest.label);
      lowest.second = hn::Min(lowest.second, hn::Max(lowest.best, score));
      lowest.best = hn::Min(lowest.best, score);
    }
  }
}

HWY_NOINLINE std::uint32_t search_exactly(RowView row, const Centers& centers) {
  std::uint32_t nearest = 0;
  double min_distance = std::numeric_limits<double>::infinity();
  const std::size_t count = centers.size();
  for (std::uint32_t center = 0; center < count; ++center) {
    const double distance = squared_distance(row, centers[center]);
    if (distance < min_distance) {
      min_distance = distance;
      nearest = center;
    }
  }
  return nearest;
}

/// Labels the rows of one batch, a tile at a time.
class Search {
 public:
  explicit Search(const Centers& centers)
      : centers_(centers),
        filters_(centers.get_filters()),
        width_(centers.width()),
        coarse_balance_(filters_.coarse.usable ? 4 : 0) {
    thread_local hwy::AlignedVector<std::int32_t> buffer;
    buffer.resize(hwy::RoundUpTo(width_, lanes) * tile_rows);
    tile_ = buffer.data();
  }

  /// The labels of the first `tile_rows` rows, or of all if there are fewer. Valid until the next call. The rows are
  /// selected from a range of `spanned_rows`, and that many later rows are prefetched.
  HWY_INLINE std::span<const std::uint32_t> label_tile(Rows rows, std::size_t spanned_rows = tile_rows) {
    const std::size_t count = std::min(rows.size(), tile_rows);
    spanned_rows_ = spanned_rows;
    if (count < tile_rows) {
      std::fill(std::ranges::copy(rows, padded_).out, std::end(padded_), rows.back());
      rows = padded_;
    }
    if (coarse_balance_ <= 0) std::ranges::fill(margins_, 0);
    std::uint64_t unresolved = coarse_balance_ > 0 ? apply_coarse_filter(rows.data()) : ~std::uint64_t{0};
    if (hwy::PopCount(unresolved) > tile_rows / 8) {
      --coarse_balance_;
      unresolved = apply_fine_filter(rows.data());
    } else {
      ++coarse_balance_;
    }
    for (; unresolved != 0; unresolved &= unresolved - 1) {
      const int row = std::countr_zero(unresolved);
      labels_[row] = search_exactly(rows[row], centers_);
    }
    return {labels_, count};
  }

  float get_margin(std::size_t row) const { return margins_[row]; }

 private:
  template <class Word>
  std::size_t compute_step_bytes(const DistanceFilter<Word>& filter) const {
    const std::size_t tile_bytes = spanned_rows_ * (width_ + 1) * sizeof(double);  // stored rows have a length
    const std::size_t steps = filter.offsets.size() * hwy::DivCeil(filter.words, words_per_pass);
    return std::min(Prefetcher<2>::max_step_bytes, tile_bytes / steps + 2);
  }

  template <class Word>
  HWY_INLINE void score_tile(const RowView* rows, const DistanceFilter<Word>& filter,
                             LowestScores<Word>* lowest_scores) {
    constexpr std::size_t run = 64;
    const auto max_score = hn::Set(hn::ScalableTag<Word>(), std::numeric_limits<Word>::max());
    lowest_scores[0] = lowest_scores[1] = {max_score, max_score, hn::Zero(ints)};
    const std::size_t count = filter.offsets.size();
    PrefetchSchedule prefetcher{{rows[0].data(), 0}, compute_step_bytes(filter)};
    HWY_ALIGN Word scores[run * tile_rows];
    for (std::size_t first = 0; first < count; first += run) {
      const std::size_t size = std::min(run, count - first);
      score_centers(tile_, filter, first, size, scores, prefetcher);
      rank_scores(scores, first, size, lowest_scores);
    }
    HWY_UNROLL(2)
    for (std::size_t v = 0; v < tile_vectors; ++v) {
      hn::StoreU(lowest_scores[v].label, ints, reinterpret_cast<std::int32_t*>(labels_) + v * lanes);
    }
  }

  /// Returns a bit for each row whose two smallest distances differ by no more than twice the error bound.
  HWY_INLINE std::uint64_t apply_coarse_filter(const RowView* rows) {
    const CoarseFilter& filter = filters_.coarse;
    Floats norms[tile_vectors];
    transpose_tile(rows, width_, filter, tile_, norms);
    LowestScores<std::int32_t> lowest_scores[tile_vectors];
    score_tile(rows, filter, lowest_scores);
    std::uint64_t unresolved = 0;
    HWY_UNROLL(2)
    for (std::size_t v = 0; v < tile_vectors; ++v) {
      const auto compute_distance = [&](Ints score, float squared_error) HWY_ATTR {
        const Floats offset = hn::Add(norms[v], hn::Set(floats, squared_error));
        return hn::Sqrt(hn::MulAdd(hn::ConvertTo(floats, score), hn::Set(floats, 2), offset));
      };
      const Floats gap = hn::Sub(compute_distance(lowest_scores[v].second, -filter.norm_error),
                                 compute_distance(lowest_scores[v].best, filter.norm_error));
      const Floats margin = hn::Sub(gap, hn::Set(floats, 2 * filter.distance_error));
      const auto is_in_range = hn::Lt(norms[v], hn::Set(floats, CoarseFilter::max_squared_norm));
      const auto resolved = hn::And(hn::Gt(margin, hn::Zero(floats)), is_in_range);
      hn::StoreU(hn::IfThenElseZero(resolved, hn::Mul(margin, hn::Set(floats, filter.step))), floats,
                 margins_ + v * lanes);
      unresolved |= hn::BitsFromMask(floats, hn::Not(resolved)) << v * lanes;
    }
    return unresolved;
  }

  HWY_NOINLINE std::uint64_t apply_fine_filter(const RowView* rows) {
    constexpr float underflow_error = 1e-30F;
    const FineFilter& filter = filters_.fine;
    Floats norms[tile_vectors];
    transpose_tile(rows, width_, filter, tile_, norms);
    LowestScores<float> lowest_scores[tile_vectors];
    score_tile(rows, filter, lowest_scores);
    float gaps[tile_rows];  // minus the row's term of the error bound: NaN or negative after an overflow
    HWY_UNROLL(2)
    for (std::size_t v = 0; v < tile_vectors; ++v) {
      const Floats error =
          hn::MulAdd(norms[v], hn::Set(floats, filter.relative_error), hn::Set(floats, underflow_error));
      hn::StoreU(hn::Sub(hn::Sub(lowest_scores[v].second, lowest_scores[v].best), error), floats, gaps + v * lanes);
    }
    std::uint64_t unresolved = 0;
    for (std::size_t row = 0; row < tile_rows; ++row) {
      unresolved |= std::uint64_t{!(gaps[row] > filter.slacks[labels_[row]])} << row;
    }
    return unresolved;
  }

  const Centers& centers_;
  const DistanceFilters& filters_;
  std::size_t width_;
  /// The coarse filter is disabled for the rest of the batch when this count of successes minus failures is 0.
  std::int64_t coarse_balance_;
  std::int32_t* tile_;
  std::size_t spanned_rows_ = tile_rows;
  std::uint32_t labels_[tile_rows];
  float margins_[tile_rows];
  RowView padded_[tile_rows];
};

}  // namespace
}  // namespace rekindle::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
