#include "algorithms/cg.hpp"

#include <fmt/format.h>

#include <numeric>

#include "algorithms/cg_step.hpp"
#include "algorithms/messages.hpp"

namespace apps {
namespace {

namespace kernels = rk::kernels;
using Blocks = rk::Records<SparseBlock>;
using RowRecords = rk::Records<rk::Row>;
using EntryMessages = rk::Records<Message<rk::MatrixEntry>>;

/// Further iterations would not change x, and would underflow.
constexpr double vanishing_residual = 1e-30;

/// A view of the matrix block that a partition stores.
struct Block {
  explicit Block(Blocks& stored) { std::tie(a.starts, a.columns, a.values, exports, ghost_count) = *stored.begin(); }

  std::size_t get_row_count() const { return a.starts.size() - 1; }
  /// A block's state is one record: its vectors, and then its partial sums.
  std::size_t get_state_size() const { return CgVectors<double>::get_size(get_row_count(), ghost_count) + sum_count; }
  rk::RowView get_vector_cells(RowRecords& state) const { return state.begin()->first(get_state_size() - sum_count); }
  CgVectors<const double> view_vectors(RowRecords& state) const { return {get_vector_cells(state), get_row_count()}; }

  static constexpr std::size_t sum_count = 4;
  kernels::SparseRows a;
  std::span<const Export> exports;
  std::size_t ghost_count = 0;
};

Entries read_entries(EntryMessages& messages) {
  Entries entries;
  messages.for_each([&](const auto& message) { entries.push_back(message.second); });
  return normalize_entries(std::move(entries));
}

/// The power of two that scales the largest entry of b to about 1, which prevents overflow. 0 if b is zero.
double compute_scale(const rk::Rdd<rk::Row>& b) {
  const auto keep_max_magnitude = [](double left, double right) { return std::max(left, std::abs(right)); };
  const double largest = b.aggregate(
      0.0,
      [keep_max_magnitude](double partial_max, rk::RowView part) {
        return std::accumulate(part.begin(), part.end(), partial_max, keep_max_magnitude);
      },
      keep_max_magnitude);
  return largest == 0 ? 0 : std::ldexp(1.0, std::ilogb(largest));
}

class CgSolver {
 public:
  CgSolver(rk::Rdd<SparseBlock> matrix, rk::Rdd<rk::Row> b)
      : matrix_(std::move(matrix)),
        b_(std::move(b)),
        scale_(compute_scale(b_)),
        by_index_(ByIndex{b_.get_num_partitions()}) {}

  /// The state with x = 0 and r = p = b.
  rk::Rdd<rk::Row> make_initial_state() const {
    const auto fill = [scale = get_inverse_scale()](Blocks& stored, RowRecords& b, rk::Emit<rk::Row>& emit) {
      const Block block(stored);
      const std::span<double> state = emit.in_place(block.get_state_size());
      std::ranges::fill(state, 0);
      const std::span<double> q = CgVectors(state.first(state.size() - Block::sum_count), block.get_row_count()).q;
      kernels::add_scaled(rk::RowView(q), scale, *b.begin(), q);
    };
    return compute_next_state(matrix_.zip_partitions<rk::Row>(b_, fill), {});
  }

  rk::Rdd<rk::Row> compute_next_state(const rk::Rdd<rk::Row>& state, CgFactors factors) const {
    const auto send = [](Blocks& stored, RowRecords& own, rk::Emit<Message<rk::Row>>& emit) {
      const Block block(stored);
      const rk::RowView q = block.view_vectors(own).q;
      rk::Row values;
      for (auto entry = block.exports.begin(); entry != block.exports.end(); values.clear()) {
        const std::uint64_t receiver = entry->block;
        for (; entry != block.exports.end() && entry->block == receiver; ++entry) values.push_back(q[entry->row]);
        emit(receiver, values);
      }
    };
    const auto update = [factors](Blocks& stored, RowRecords& own, rk::Records<Message<rk::Row>>& messages,
                                  rk::Emit<rk::Row>& emit) {
      const Block block(stored);
      rk::Row ghosts;
      ghosts.reserve(block.ghost_count);
      for (const auto& [receiver, values] : messages) ghosts.insert(ghosts.end(), values.begin(), values.end());
      const rk::RowView old = block.get_vector_cells(own);
      const std::span<double> next = emit.in_place(block.get_state_size());
      const auto [rr, pq, rq, qq] = compute_cg_step(block.a, factors, old, ghosts, next.first(old.size()));
      std::ranges::copy(std::array{rr, pq, rq, qq}, next.last(Block::sum_count).begin());
    };
    const auto messages = matrix_.zip_partitions<Message<rk::Row>>(state, send).partition_by(by_index_);
    return matrix_.zip_partitions<rk::Row>(state, messages, update).cache();
  }

  static CgSums reduce_sums(const rk::Rdd<rk::Row>& state) {
    const auto add = [](CgSums total, rk::RowView own) {
      const auto partial = own.last(Block::sum_count);
      return total + CgSums{partial[0], partial[1], partial[2], partial[3]};
    };
    return state.aggregate(CgSums{}, add, std::plus<>());
  }

  /// |b - A x|^2, from which the updated r drifts away by rounding.
  double compute_true_squared_residual(const rk::Rdd<rk::Row>& state) const {
    const auto measure = [scale = get_inverse_scale()](Blocks& stored, RowRecords& own, RowRecords& b,
                                                       rk::Emit<double>& emit) {
      const Block block(stored);
      rk::Row residual(block.get_row_count());
      kernels::multiply(block.a, block.view_vectors(own).x, residual);
      kernels::add_scaled(residual, -scale, *b.begin(), residual);
      emit(kernels::dot(residual, residual));
    };
    return matrix_.zip_partitions<double>(state, b_, measure).reduce(std::plus<>());
  }

  rk::Rdd<double> extract_solution(const rk::Rdd<rk::Row>& state) const {
    return matrix_.zip_partitions<double>(
        state, [scale = scale_](Blocks& stored, RowRecords& own, rk::Emit<double>& emit) {
          const Block block(stored);
          const rk::RowView x = block.view_vectors(own).x.first(block.get_row_count());
          for (const double value : x) emit(value * scale);
        });
  }

 private:
  double get_inverse_scale() const { return scale_ == 0 ? 0 : 1 / scale_; }

  rk::Rdd<SparseBlock> matrix_;
  rk::Rdd<rk::Row> b_;
  double scale_;
  rk::Partitioner<std::uint64_t> by_index_;
};

}  // namespace

RowBlocks choose_row_blocks(const rk::Context& ctx, std::int64_t row_count, std::uint64_t entry_count) {
  // A ghost costs nearly as much as a row, and a thin block of a mesh has more ghosts than rows. So blocks are larger
  // than other partitions. The limit is never below the default count of 0.2, whose checkpoints need that count.
  constexpr std::uint64_t min_block_bytes = 8 << 20;
  const std::uint64_t size_bytes = entry_count * sizeof(rk::MatrixEntry);
  const std::size_t max_count = std::max<std::size_t>(8, size_bytes / min_block_bytes);
  const std::size_t count = ctx.choose_partitions({}, std::min(rk::default_partitions(size_bytes), max_count));
  return {row_count, static_cast<std::int64_t>(count)};
}

rk::Rdd<SparseBlock> distribute_matrix(const rk::SparseMatrix& matrix, RowBlocks blocks) {
  const rk::Partitioner<std::uint64_t> by_index(ByIndex{static_cast<std::size_t>(blocks.count)});
  const auto partition_by_row = [&](bool transpose) {
    const auto make_message = [blocks, transpose](rk::MatrixEntry entry) {
      if (transpose) std::swap(entry.row, entry.column);
      return Message<rk::MatrixEntry>(blocks.get_block_index(entry.row), entry);
    };
    return matrix.entries.map(make_message).partition_by(by_index);
  };
  if (matrix.symmetry == rk::Symmetry::symmetric) {
    return partition_by_row(false).map_partitions<SparseBlock>(
        [blocks](EntryMessages& rows, rk::Emit<SparseBlock>& emit) {
          emit(build_block(read_entries(rows), blocks, static_cast<std::int64_t>(rk::this_partition())));
        });
  }
  const auto build = [blocks](EntryMessages& rows, EntryMessages& columns, rk::Emit<SparseBlock>& emit) {
    const Entries mean = symmetrize_entries(read_entries(rows), read_entries(columns));
    emit(build_block(mean, blocks, static_cast<std::int64_t>(rk::this_partition())));
  };
  return partition_by_row(false).zip_partitions<SparseBlock>(partition_by_row(true), build);
}

void validate_matrix(const rk::Rdd<SparseBlock>& matrix) { matrix.count(); }

rk::Rdd<rk::Row> distribute_vector(const rk::Rdd<rk::Row>& column, RowBlocks blocks) {
  const auto make_message = [blocks](const auto& row) {
    return Message<double>(blocks.get_block_index(row.second), row.first[0]);
  };
  const auto gather = [](rk::Records<Message<double>>& messages, rk::Emit<rk::Row>& emit) {
    rk::Row values;
    for (const auto& [receiver, value] : messages) values.push_back(value);
    emit(values);
  };
  const ByIndex by_index{static_cast<std::size_t>(blocks.count)};
  return column.zip_with_index().map(make_message).partition_by(by_index).map_partitions<rk::Row>(gather);
}

rk::Rdd<rk::Row> make_vector_of_ones(const rk::Rdd<SparseBlock>& matrix) {
  return matrix.map_partitions<rk::Row>([](Blocks& stored, rk::Emit<rk::Row>& emit) {
    std::ranges::fill(emit.in_place(Block(stored).get_row_count()), 1);
  });
}

CgFit solve_cg(rk::Context& ctx, const rk::Rdd<SparseBlock>& matrix, const rk::Rdd<rk::Row>& b,
               const Convergence& convergence) {
  // Checkpoints store this type's name, which includes the name and signature of this function.
  struct State {
    rk::Rdd<rk::Row> vectors;
    CgSums sums;
    std::int64_t iteration_count = 0;
  };
  const CgSolver solver(matrix, b);
  State last{.vectors = solver.make_initial_state()};
  last.sums = CgSolver::reduce_sums(last.vectors);
  const auto get_relative_residual = [bb = last.sums.rr](double squared) {
    return bb == 0 ? 0 : std::sqrt(squared / bb);
  };
  const auto should_continue = [&](const State& state) {
    const double updated = get_relative_residual(state.sums.rr);
    if (state.iteration_count >= convergence.max_iterations) return false;
    if (!convergence.tolerance || updated > std::max(*convergence.tolerance, vanishing_residual)) return true;
    const double actual = get_relative_residual(solver.compute_true_squared_residual(state.vectors));
    const bool has_stalled = updated < actual / 10;
    return !convergence.is_met_by(actual) && !has_stalled;
  };
  const auto run_iteration = [&](State& state) {
    ++state.iteration_count;
    if (get_relative_residual(state.sums.rr) > vanishing_residual) {
      if (!(state.sums.pq > 0)) {
        throw rk::InputError(
            fmt::format("the matrix is not positive definite: iteration {} found a vector p with p'Ap <= 0",
                        state.iteration_count));
      }
      const auto previous =
          std::exchange(state.vectors, solver.compute_next_state(state.vectors, CgFactors::compute_next(state.sums)));
      state.sums = CgSolver::reduce_sums(state.vectors);
      previous.unpersist();
    }
    convergence.on_iteration(state.iteration_count, get_relative_residual(state.sums.rr));
    return should_continue(state);
  };
  if (should_continue(last)) last = ctx.iterate("cg", std::move(last), run_iteration);
  return {solver.extract_solution(last.vectors), last.iteration_count,
          get_relative_residual(solver.compute_true_squared_residual(last.vectors))};
}

}  // namespace apps
