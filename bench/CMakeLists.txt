add_compile_options($<$<CONFIG:Release>:-O2>)
include_directories(${CMAKE_CURRENT_SOURCE_DIR})

# Runs outside the timed code. Programs link it last, because the linker keeps the first copy of a template instance.
add_library(rekindle-bench-timing STATIC timing.cpp)
target_compile_options(rekindle-bench-timing PRIVATE $<$<CONFIG:Release>:-O0>)
target_link_libraries(rekindle-bench-timing PRIVATE rekindle nlohmann_json::nlohmann_json)

# Each file under workloads registers itself.
file(GLOB workloads CONFIGURE_DEPENDS workloads/*.cpp)
add_executable(rekindle-bench main.cpp workload.cpp ${workloads})
target_link_libraries(rekindle-bench PRIVATE rekindle-algorithms rekindle-bench-timing ZLIB::ZLIB)
rekindle_add_unity_groups(rekindle-bench workloads)
set_source_files_properties(main.cpp workload.cpp ${workloads} PROPERTIES UNITY_GROUP workloads)

add_executable(rekindle-bench-promises promises.cpp)
target_link_libraries(rekindle-bench-promises PRIVATE rekindle-algorithms nlohmann_json::nlohmann_json)

# Only on request, because it takes minutes to compile.
file(GLOB survey CONFIGURE_DEPENDS wide/*.cpp)
add_executable(rekindle-bench-wide EXCLUDE_FROM_ALL ${survey})
target_link_libraries(rekindle-bench-wide PRIVATE rekindle-algorithms ZLIB::ZLIB)

add_executable(rekindle-bench-load formats/load.cpp)
target_link_libraries(rekindle-bench-load PRIVATE rekindle-algorithms)

foreach(program rekindle-bench rekindle-bench-promises rekindle-bench-wide rekindle-bench-load)
  target_precompile_headers(${program} REUSE_FROM rekindle-algorithms)
endforeach()

add_executable(rekindle-bench-mpi mpi/main.cpp mpi/kmeans.cpp mpi/cg.cpp)
target_link_libraries(rekindle-bench-mpi PRIVATE rekindle-algorithms rekindle-bench-timing MPI::MPI_CXX HDF5::HDF5)
rekindle_add_unity_groups(rekindle-bench-mpi mpi)

# Only on request: the programs of scaling.py. Both stencils need -O3 to vectorise their common kernel.
add_executable(rekindle-bench-heat EXCLUDE_FROM_ALL heat/plain_rdd.cpp)
add_executable(rekindle-bench-heat-mpi EXCLUDE_FROM_ALL heat/plain_mpi.cpp)
add_executable(rekindle-bench-aggregate EXCLUDE_FROM_ALL aggregate_cost.cpp)
add_executable(rekindle-bench-traffic EXCLUDE_FROM_ALL driver_traffic.cpp)
target_link_libraries(rekindle-bench-traffic PRIVATE rekindle)
target_link_libraries(rekindle-bench-heat PRIVATE rekindle)
target_link_libraries(rekindle-bench-heat-mpi PRIVATE MPI::MPI_CXX)
target_link_libraries(rekindle-bench-aggregate PRIVATE rekindle)
set(scaling_programs rekindle-bench-heat rekindle-bench-heat-mpi rekindle-bench-aggregate rekindle-bench-traffic)
foreach(program IN LISTS scaling_programs)
  target_compile_options(${program} PRIVATE $<$<CONFIG:Release>:-O3>)
endforeach()
add_custom_target(scaling-benchmarks DEPENDS rekindle-bench ${scaling_programs})

# Only on request, because it is compiled for the CPU that builds it.
add_executable(rekindle-bench-limit EXCLUDE_FROM_ALL limit.cpp)
target_compile_options(rekindle-bench-limit PRIVATE -O3 -march=native -ffp-contract=fast)
target_link_libraries(rekindle-bench-limit PRIVATE fmt::fmt Threads::Threads)
