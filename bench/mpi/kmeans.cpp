#include <fmt/format.h>
#include <hdf5.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

#include <rekindle/kernels.hpp>

#include "huge_array.hpp"
#include "mpi/plain.hpp"
#include "problems.hpp"

namespace bench::plain {
namespace {

namespace kernels = rekindle::kernels;
using rekindle::RowView;

struct Points {
  RowView cells;
  std::size_t width = 0;
  std::vector<double> first_rows;
};

template <class Status>
Status check_status(Status status) {
  if (status < 0) throw std::runtime_error("cannot read /points from points.h5");
  return status;
}

Points load_points(const World& world, const std::string& path) {
  const hid_t file = check_status(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
  const hid_t dataset = check_status(H5Dopen2(file, "points", H5P_DEFAULT));
  const hid_t space = check_status(H5Dget_space(dataset));
  std::array<hsize_t, H5S_MAX_RANK> shape{};
  check_status(H5Sget_simple_extent_dims(space, shape.data(), nullptr) == 2 ? 0 : -1);
  const auto read_rows = [&](hsize_t first, std::span<double> out) {
    const std::array<hsize_t, 2> start = {first, 0};
    const std::array<hsize_t, 2> count = {out.size() / shape[1], shape[1]};
    const hid_t memory = check_status(H5Screate_simple(2, count.data(), nullptr));
    check_status(H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr));
    check_status(H5Dread(dataset, H5T_NATIVE_DOUBLE, memory, space, H5P_DEFAULT, out.data()));
    H5Sclose(memory);
  };
  const auto total = static_cast<std::int64_t>(shape[0]);
  const std::int64_t first = world.get_first_row(total, world.rank);
  // Kept from run to run, so that a warm run does not wait for fresh pages.
  static const HugeArray<double> cells((world.get_first_row(total, world.rank + 1) - first) * shape[1]);
  Points points{RowView(cells.data(), cells.size()), shape[1], std::vector<double>(kmeans_clusters * shape[1])};
  read_rows(first, cells);
  read_rows(0, points.first_rows);
  H5Sclose(space);
  H5Dclose(dataset);
  H5Fclose(file);
  return points;
}

template <class Visit>
void for_each_batch(const Points& points, Visit visit) {
  std::array<RowView, 1024> rows;
  const std::size_t width = points.width;
  const std::size_t total = points.cells.size() / width;
  for (std::size_t first = 0; first < total; first += rows.size()) {
    const std::size_t count = std::min(rows.size(), total - first);
    const double* cells = points.cells.data() + first * width;
    for (std::size_t row = 0; row < count; ++row) rows[row] = RowView(cells + row * width, width);
    visit(kernels::Rows(rows.data(), count));
  }
}

double compute_inertia(const Points& points, const kernels::Centers& centers) {
  double total = 0;
  std::vector<std::uint32_t> labels;
  for_each_batch(points, [&](kernels::Rows rows) {
    labels.resize(rows.size());
    kernels::nearest_centers(rows, centers, labels);
    for (std::size_t i = 0; i < rows.size(); ++i) total += kernels::squared_distance(rows[i], centers[labels[i]]);
  });
  MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return total;
}

}  // namespace

Digest run_kmeans(const World& world, const std::string& data_directory, Stopwatch& watch) {
  const Points points = load_points(world, data_directory + "/points.h5");
  MPI_Barrier(MPI_COMM_WORLD);
  watch.mark_loaded();
  std::vector<double> coordinates = points.first_rows;
  kernels::Centers previous(coordinates, points.width);
  static const HugeArray<kernels::Lead> leads(points.cells.size() / points.width);
  std::ranges::fill(leads, kernels::Lead());
  for (int iteration = 0; iteration < kmeans_iterations; ++iteration) {
    const kernels::Centers centers(coordinates, points.width);
    std::vector<double> sums(coordinates.size());
    std::vector<std::int64_t> counts(kmeans_clusters);
    const kernels::Displacements displacements(previous, centers);
    kernels::Lead* next = leads.data();
    for_each_batch(points, [&](kernels::Rows rows) {
      kernels::add_to_nearest(rows, centers, displacements, {std::exchange(next, next + rows.size()), rows.size()},
                              sums, counts);
    });
    previous = centers;
    sums.insert(sums.end(), counts.begin(), counts.end());  // one reduction for both
    MPI_Allreduce(MPI_IN_PLACE, sums.data(), static_cast<int>(sums.size()), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    for (std::size_t i = 0; i < coordinates.size(); ++i) {
      if (const double count = sums[coordinates.size() + i / points.width]; count > 0) coordinates[i] = sums[i] / count;
    }
  }
  return [=] { return fmt::format("{:.9e}", compute_inertia(points, {coordinates, points.width})); };
}

}  // namespace bench::plain
