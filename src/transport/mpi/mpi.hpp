#pragma once

#include <mpi.h>
#if __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include <numeric>
#include <vector>

#if defined(OMPI_HAVE_MPIX_COMM_GET_FAILED)
#define REKINDLE_HAS_ULFM 1
#endif

namespace rekindle::detail {

/// The world ranks of a group's members, in the group's order. Frees the group.
inline std::vector<int> take_world_ranks(MPI_Group group) {
  int size = 0;
  MPI_Group_size(group, &size);
  std::vector<int> group_ranks(size);
  std::vector<int> ranks(size);
  if (size == 0) return ranks;
  MPI_Group world = MPI_GROUP_NULL;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  std::iota(group_ranks.begin(), group_ranks.end(), 0);
  MPI_Group_translate_ranks(group, size, group_ranks.data(), world, ranks.data());
  MPI_Group_free(&world);
  MPI_Group_free(&group);
  return ranks;
}

/// Keeps `buffers` allocated until the process ends, because MPI may still access those of an abandoned operation.
template <class Buffers>
void leak_buffers(Buffers buffers) {
  static auto* const leaked_buffers = new std::vector<Buffers>;
  leaked_buffers->push_back(std::move(buffers));
}

}  // namespace rekindle::detail
