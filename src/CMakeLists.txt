# Each layer may include only itself and the layers before it. scripts/check_layers.py reads this list.
set(layers common memory protocol transport execution operators io scheduler worker driver checkpoint monitor runtime)
# These layers only plan, format and handle metadata, so they are optimised less. They follow the hot layers in the
# list, because the linker keeps the first copy of each template instance.
set(cold_layers checkpoint monitor runtime)
# These directories are modules, which the library loads on first use.
set(module_directories common/spawn transport/mpi io/file_system/archive io/hdf5/codecs io/netcdf/inspector)

add_library(rekindle SHARED)
add_library(rekindle::rekindle ALIAS rekindle)
target_compile_features(rekindle PUBLIC cxx_std_23)
target_include_directories(rekindle PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(rekindle PUBLIC cereal::cereal Threads::Threads)

# The settings that all layers share, so that one precompiled header serves them.
add_library(rekindle-layer-settings INTERFACE)
target_compile_options(rekindle-layer-settings INTERFACE -fno-semantic-interposition)
target_compile_definitions(rekindle-layer-settings INTERFACE REKINDLE_VERSION="${PROJECT_VERSION}")
target_include_directories(rekindle-layer-settings INTERFACE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(rekindle-layer-settings INTERFACE
  cereal::cereal Threads::Threads ${CMAKE_DL_LIBS} HDF5::HDF5 Boost::program_options
  fmt::fmt spdlog::spdlog FastFloat::fast_float hwy::hwy nlohmann_json::nlohmann_json pantor::inja ZLIB::ZLIB
  PkgConfig::xxhash PkgConfig::deflate)
target_link_libraries(rekindle PRIVATE $<BUILD_LOCAL_INTERFACE:rekindle-layer-settings>)

list(JOIN module_directories "|" module_pattern)
foreach(layer IN LISTS layers)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${layer}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "^(${module_pattern})/")
  add_library(rekindle-${layer} OBJECT ${sources})
  set_target_properties(rekindle-${layer} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(rekindle-${layer} PRIVATE rekindle-layer-settings)
  target_sources(rekindle PRIVATE $<TARGET_OBJECTS:rekindle-${layer}>)
  if(layer IN_LIST cold_layers)
    target_compile_options(rekindle-${layer} PRIVATE $<$<CONFIG:Release>:-O1>)
  else()
    target_compile_options(rekindle-${layer} PRIVATE $<$<CONFIG:Release>:-O2>)
  endif()
  if(layer STREQUAL "common")
    rekindle_precompile_headers(rekindle-common <fmt/format.h> <cereal/cereal.hpp>)
  else()
    target_precompile_headers(rekindle-${layer} REUSE_FROM rekindle-common)
  endif()
  list(TRANSFORM sources REPLACE "/[^/]+$" "" OUTPUT_VARIABLE directories)
  list(REMOVE_DUPLICATES directories)
  rekindle_add_unity_groups(rekindle-${layer} ${directories})
endforeach()
# xxHash is 1.5 times as fast with its loops unrolled.
set_source_files_properties(memory/checksum.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O3> SKIP_PRECOMPILE_HEADERS ON)
# Calls within the library skip the PLT, and its template instances are not replaced by a program's unoptimised ones.
target_link_options(rekindle PRIVATE LINKER:-Bsymbolic-functions)
# Ranks compare build ids at start-up.
target_link_options(rekindle PUBLIC LINKER:--build-id)
# A linker with a sysroot, as conda's, does not follow the library's run-time path to its dependencies.
get_target_property(hwy_library hwy::hwy LOCATION) # a project that fetches this one does not see the target
cmake_path(GET hwy_library PARENT_PATH dependency_dir)
target_link_options(rekindle INTERFACE $<BUILD_INTERFACE:LINKER:-rpath-link,${dependency_dir}>)

set_target_properties(rekindle PROPERTIES BUILD_RPATH "$ORIGIN")

# rekindle_add_module(NAME SOURCES ... LIBRARIES ...): a module that the library loads on first use (common/module.hpp).
# Its references to the library are resolved in the process that loads it.
function(rekindle_add_module name)
  cmake_parse_arguments(PARSE_ARGV 1 module "" "" "SOURCES;LIBRARIES")
  add_library(rekindle-${name} MODULE ${module_SOURCES})
  set_target_properties(rekindle-${name} PROPERTIES OUTPUT_NAME rekindle-${name}-${PROJECT_VERSION})
  target_compile_options(rekindle-${name} PRIVATE $<$<CONFIG:Release>:-O2>)
  target_link_libraries(rekindle-${name} PRIVATE
    ${module_LIBRARIES} fmt::fmt Threads::Threads $<COMPILE_ONLY:rekindle-layer-settings>)
  add_dependencies(rekindle rekindle-${name})
  set_property(GLOBAL APPEND PROPERTY REKINDLE_MODULES rekindle-${name})
endfunction()

foreach(directory IN LISTS module_directories)
  add_subdirectory(${directory})
endforeach()
