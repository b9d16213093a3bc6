include(CheckCXXSourceCompiles)
set(CMAKE_REQUIRED_LIBRARIES MPI::MPI_CXX)
check_cxx_source_compiles("#include <mpi.h>
  int main() { return OPEN_MPI; }" REKINDLE_LAUNCHER_OPEN_MPI)
check_cxx_source_compiles("#include <mpi.h>
  int main() { static_assert(OMPI_MAJOR_VERSION >= 5); }" REKINDLE_LAUNCHER_OPEN_MPI_5)
check_cxx_source_compiles("#include <mpi.h>
  #include <mpi-ext.h>
  int main() { MPI_Comm survivors; return MPIX_Comm_shrink(MPI_COMM_WORLD, &survivors); }" REKINDLE_LAUNCHER_ULFM)

# The sources that the supervisor and the watchdog share.
set(cleanup_sources ${CMAKE_CURRENT_SOURCE_DIR}/process_table.cpp ${CMAKE_CURRENT_SOURCE_DIR}/staged_output.cpp
                    ${PROJECT_SOURCE_DIR}/src/common/atomic_file.cpp)
add_library(rekindle-cleanup OBJECT ${cleanup_sources})
target_include_directories(rekindle-cleanup PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_options(rekindle-cleanup PRIVATE $<$<CONFIG:Release>:-O1> -fno-sanitize=all)
add_subdirectory(watchdog)

# The supervisor links neither the engine nor MPI: it must start quickly and outlive them.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${cleanup_sources})
add_executable(rekindle-run ${sources} ${PROJECT_SOURCE_DIR}/src/common/module.cpp)
target_link_libraries(rekindle-run PRIVATE rekindle-cleanup Boost::program_options spdlog::spdlog ${CMAKE_DL_LIBS})
add_dependencies(rekindle-run rekindle-spawn) # loaded through the run-time path
set_target_properties(rekindle-run PROPERTIES BUILD_RPATH "$ORIGIN/../lib")
target_precompile_headers(rekindle-run PRIVATE <filesystem> <fstream> <map> <set> <spdlog/spdlog.h>)
target_compile_options(rekindle-run PRIVATE $<$<CONFIG:Release>:-O1>)
target_compile_definitions(rekindle-run PRIVATE
  REKINDLE_VERSION="${PROJECT_VERSION}"
  REKINDLE_MPIRUN="${MPIEXEC_EXECUTABLE}"
  REKINDLE_OPEN_MPI=$<BOOL:${REKINDLE_LAUNCHER_OPEN_MPI}>
  REKINDLE_OPEN_MPI_5=$<BOOL:${REKINDLE_LAUNCHER_OPEN_MPI_5}>
  REKINDLE_ULFM=$<BOOL:${REKINDLE_LAUNCHER_ULFM}>)

# Slurm runs a copy of a batch script, which cannot locate the files beside it, so the shared code is a command on PATH.
configure_file(${PROJECT_SOURCE_DIR}/jobs/rekindle-slurm.sh ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/rekindle-slurm COPYONLY)
