find_package(GTest CONFIG REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
# Tests check results, not speed, and the optimiser would multiply the compile time of the templates that they use.
add_compile_options($<$<CONFIG:Release>:-O0>)

# One precompiled header serves the unoptimised tests, so their compile options and definitions must agree.
add_library(rekindle-test-settings INTERFACE)
target_include_directories(rekindle-test-settings INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(rekindle-test-settings INTERFACE rekindle $<COMPILE_ONLY:GTest::gmock>)
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(rekindle-test-headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_link_libraries(rekindle-test-headers PRIVATE rekindle-test-settings)
rekindle_precompile_headers(rekindle-test-headers <random> <gmock/gmock.h> <rekindle/rekindle.hpp>)

# These process millions of records or events, so the optimiser saves more time than it takes.
set(optimized_targets test-lineage test-memory test-simulation)

# rekindle_add_test_executable(TARGET SOURCE...)
function(rekindle_add_test_executable target)
  add_executable(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE rekindle-test-settings)
  if(target IN_LIST optimized_targets)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  else()
    target_precompile_headers(${target} REUSE_FROM rekindle-test-headers)
  endif()
endfunction()

# Each directory under unit is one executable that needs no launcher and may include internal headers. These come
# first because Ninja starts jobs in this order, and unit-api has the longest ones.
set(REKINDLE_UNITY_GROUP_BYTES 40000)
file(GLOB units CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*)
foreach(name IN LISTS units)
  file(GLOB sources CONFIGURE_DEPENDS unit/${name}/*.cpp)
  rekindle_add_test_executable(unit-${name} ${sources})
  target_include_directories(unit-${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(unit-${name} PRIVATE fmt::fmt hwy::hwy GTest::gmock_main)
  rekindle_add_unity_groups(unit-${name} unit/${name})
  add_test(NAME unit-${name} COMMAND unit-${name})
endforeach()
target_link_libraries(unit-serialization PRIVATE Eigen3::Eigen)
foreach(worker_count 1 2 5)
  add_test(NAME unit-api-workers-${worker_count} COMMAND unit-api --workers ${worker_count})
endforeach()
get_directory_property(unit_tests TESTS)
set_tests_properties(${unit_tests} PROPERTIES TIMEOUT 180 LABELS local)

# Each file under programs is a Rekindle program that the Python tests launch.
file(GLOB programs CONFIGURE_DEPENDS programs/*.cpp)
foreach(source IN LISTS programs)
  cmake_path(GET source STEM name)
  rekindle_add_test_executable(test-${name} ${source})
endforeach()
target_include_directories(test-transport PRIVATE ${PROJECT_SOURCE_DIR}/src)

file(GLOB sources CONFIGURE_DEPENDS simulation/*.cpp)
rekindle_add_test_executable(test-simulation ${sources})
target_include_directories(test-simulation PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test-simulation PRIVATE Boost::headers)
rekindle_add_unity_groups(test-simulation simulation)
add_test(NAME simulation COMMAND test-simulation schedules $<IF:$<CONFIG:Sanitize>,800,10000>)
set_tests_properties(simulation PROPERTIES TIMEOUT 300)
