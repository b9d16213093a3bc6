# Loaded only under a launcher, so that a single process does not pay for loading MPI.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
rekindle_add_module(mpi SOURCES ${sources} LIBRARIES MPI::MPI_CXX)
rekindle_add_unity_groups(rekindle-mpi .)
