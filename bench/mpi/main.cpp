#include <mpi.h>

#include <iostream>

#include "mpi/plain.hpp"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  bench::plain::World world;
  MPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &world.size);
  const std::string name = argc == 3 ? argv[1] : "";
  if (name != "kmeans" && name != "cg") {
    if (world.rank == 0) std::cerr << "usage: mpirun -n RANKS rekindle-bench-mpi kmeans|cg DATA_DIR\n";
    MPI_Finalize();
    return 2;
  }
  try {
    const std::string line = bench::measure_workload(
        "mpi", name, [] { MPI_Barrier(MPI_COMM_WORLD); },
        [&](bench::Stopwatch& watch) {
          return name == "cg" ? bench::plain::run_cg(world, watch) : bench::plain::run_kmeans(world, argv[2], watch);
        });
    if (world.rank == 0) std::cout << line << '\n';
  } catch (const std::exception& error) {
    std::cerr << "rekindle-bench-mpi: " << error.what() << '\n';
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
