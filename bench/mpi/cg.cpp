#include <fmt/format.h>
#include <mpi.h>

#include <cmath>
#include <numeric>

#include "algorithms/cg_step.hpp"
#include "huge_array.hpp"
#include "mpi/plain.hpp"
#include "problems.hpp"

namespace bench::plain {
namespace {

/// Fetches ghosts from their owners, with persistent requests between neighbours only.
class Halo {
 public:
  Halo(const World& world, const std::vector<std::int64_t>& ghosts) : received_(ghosts.size()) {
    std::vector<int> receive_counts(world.size);
    std::vector<int> receive_offsets(world.size + 1);
    for (int rank = 0; rank < world.size; ++rank) {
      const auto end = std::ranges::lower_bound(ghosts, world.get_first_row(cg_rows, rank + 1));
      receive_offsets[rank + 1] = static_cast<int>(end - ghosts.begin());
      receive_counts[rank] = receive_offsets[rank + 1] - receive_offsets[rank];
    }
    std::vector<int> send_counts(world.size);
    std::vector<int> send_offsets(world.size + 1);
    MPI_Alltoall(receive_counts.data(), 1, MPI_INT, send_counts.data(), 1, MPI_INT, MPI_COMM_WORLD);
    std::partial_sum(send_counts.begin(), send_counts.end(), send_offsets.begin() + 1);
    rows_to_send_.resize(send_offsets.back());
    sent_.resize(send_offsets.back());
    MPI_Alltoallv(ghosts.data(), receive_counts.data(), receive_offsets.data(), MPI_INT64_T, rows_to_send_.data(),
                  send_counts.data(), send_offsets.data(), MPI_INT64_T, MPI_COMM_WORLD);
    for (std::int64_t& row : rows_to_send_) row -= world.get_first_row(cg_rows, world.rank);
    for (int rank = 0; rank < world.size; ++rank) {
      if (receive_counts[rank] > 0) {
        MPI_Recv_init(&received_[receive_offsets[rank]], receive_counts[rank], MPI_DOUBLE, rank, 0, MPI_COMM_WORLD,
                      &requests_.emplace_back());
      }
      if (send_counts[rank] > 0) {
        MPI_Send_init(&sent_[send_offsets[rank]], send_counts[rank], MPI_DOUBLE, rank, 0, MPI_COMM_WORLD,
                      &requests_.emplace_back());
      }
    }
  }
  Halo(const Halo&) = delete;
  Halo& operator=(const Halo&) = delete;
  ~Halo() {
    for (MPI_Request& request : requests_) MPI_Request_free(&request);
  }

  void start_exchange(std::span<const double> own) {
    for (std::size_t i = 0; i < sent_.size(); ++i) sent_[i] = own[rows_to_send_[i]];
    for (MPI_Request& request : requests_) MPI_Start(&request);
  }

  rekindle::RowView finish_exchange() {
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
    return received_;
  }

 private:
  std::vector<std::int64_t> rows_to_send_;
  std::vector<double> sent_;
  std::vector<double> received_;
  std::vector<MPI_Request> requests_;
};

}  // namespace

Digest run_cg(const World& world, Stopwatch& watch) {
  const std::int64_t first = world.get_first_row(cg_rows, world.rank);
  const std::int64_t rows = world.get_first_row(cg_rows, world.rank + 1) - first;
  const HugeArray<std::uint32_t> starts(rows + 1);
  const HugeArray<std::uint32_t> columns(7 * rows);
  const HugeArray<double> values(7 * rows);
  std::vector<std::int64_t> global;
  for (std::int64_t row = 0; row < rows; ++row) {
    for_each_laplacian_entry(first + row, [&](std::int64_t column, double value) {
      values[global.size()] = value;
      global.push_back(column);
    });
    starts[row + 1] = static_cast<std::uint32_t>(global.size());
  }
  const apps::LocalColumns local(global, first, rows);
  std::ranges::copy(local.columns, columns.begin());
  Halo halo(world, local.ghosts);
  const HugeArray<double> all(apps::CgVectors<double>::get_size(rows, local.ghosts.size()));
  const apps::CgVectors<double> vectors(all, rows);
  std::ranges::fill(all, 0);
  std::ranges::fill(vectors.q, 1);
  MPI_Barrier(MPI_COMM_WORLD);
  watch.mark_loaded();

  apps::CgFactors factors;
  apps::CgSums sums;
  halo.start_exchange(vectors.q);
  for (int iteration = 0; iteration <= cg_iterations; ++iteration) {  // iteration 0 sets r and p to the right-hand side
    sums = apps::compute_cg_step({starts, columns, values}, factors, {all.data(), all.size()}, halo.finish_exchange(),
                                 all);
    if (iteration < cg_iterations) halo.start_exchange(vectors.q);  // overlaps with the reduction
    MPI_Allreduce(MPI_IN_PLACE, &sums, sizeof sums / sizeof(double), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    factors = apps::CgFactors::compute_next(sums);
  }
  return [=] { return fmt::format("{:.6e}", std::sqrt(sums.rr / cg_rows)); };
}

}  // namespace bench::plain
