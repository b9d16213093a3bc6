find_package(Eigen3 CONFIG REQUIRED)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(libedit REQUIRED IMPORTED_TARGET libedit)
add_compile_options($<$<CONFIG:Release>:-O2>)

# All code that runs for each record, shared with the benchmarks. Like a user's code, it sees only the public headers.
file(GLOB algorithms CONFIGURE_DEPENDS algorithms/*.cpp operations/*.cpp)
add_library(rekindle-algorithms STATIC ${algorithms})
target_include_directories(rekindle-algorithms PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(rekindle-algorithms PUBLIC rekindle fmt::fmt PkgConfig::re2 PRIVATE Eigen3::Eigen)
rekindle_precompile_headers(rekindle-algorithms <fmt/format.h> <rekindle/rekindle.hpp>)
rekindle_add_unity_groups(rekindle-algorithms algorithms operations)
# rekindle-bench-mpi links this file without the RDD code.
set_source_files_properties(algorithms/cg_step.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Without optimisation, Eigen's prefetch intrinsic does not compile after the precompiled headers.
set_source_files_properties(algorithms/eigenvectors.cpp PROPERTIES
  SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)

# Code that only parses, dispatches and formats. GCC rejects the precompiled headers at another optimisation level.
file(GLOB frontend CONFIGURE_DEPENDS cli/*.cpp commands/*.cpp shell/*.cpp)
add_library(rekindle-frontend OBJECT ${frontend})
target_compile_options(rekindle-frontend PRIVATE $<$<CONFIG:Release>:-Og>)
target_link_libraries(rekindle-frontend PRIVATE
  rekindle-algorithms Boost::program_options nlohmann_json::nlohmann_json PkgConfig::libedit)
rekindle_add_unity_groups(rekindle-frontend cli commands shell)
# One unity group, so that the JSON library and Boost.Program_options are compiled once.
set_source_files_properties(${frontend} PROPERTIES UNITY_GROUP frontend)

# The linker keeps the first copy of each template instance, so the fully optimised objects must come first.
add_executable(rekindle-cli $<TARGET_OBJECTS:rekindle-algorithms>)
set_target_properties(rekindle-cli PROPERTIES OUTPUT_NAME rekindle)
target_link_libraries(rekindle-cli PRIVATE rekindle-frontend)
