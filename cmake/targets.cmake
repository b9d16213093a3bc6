# rekindle_get_executables(OUTPUT_VARIABLE DIRECTORY...): lists the executables that the default target builds in each
# DIRECTORY. A directory that the options exclude is skipped.
function(rekindle_get_executables output_variable)
  get_directory_property(enabled_directories DIRECTORY ${PROJECT_SOURCE_DIR} SUBDIRECTORIES)
  set(executables)
  foreach(directory IN LISTS ARGN)
    if("${PROJECT_SOURCE_DIR}/${directory}" IN_LIST enabled_directories)
      get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
      foreach(target IN LISTS targets)
        get_target_property(type ${target} TYPE)
        get_target_property(is_excluded ${target} EXCLUDE_FROM_ALL)
        if(type STREQUAL "EXECUTABLE" AND NOT is_excluded)
          list(APPEND executables ${target})
        endif()
      endforeach()
    endif()
  endforeach()
  set(${output_variable} ${executables} PARENT_SCOPE)
endfunction()

rekindle_get_executables(rekindle_commands apps/rekindle-run apps/rekindle)

# Aggregate targets, so that each Makefile target and CI step builds only what it runs.
if(PROJECT_IS_TOP_LEVEL)
  rekindle_get_executables(benchmarks_and_examples bench examples)
  add_custom_target(commands DEPENDS rekindle ${rekindle_commands})
  add_custom_target(programs DEPENDS rekindle ${rekindle_commands} ${benchmarks_and_examples})

  rekindle_get_executables(test_executables tests)
  list(FILTER benchmarks_and_examples EXCLUDE REGEX "^rekindle-bench-(promises|load)$") # no test runs these
  add_custom_target(tested DEPENDS rekindle ${rekindle_commands} ${benchmarks_and_examples} ${test_executables})
  list(FILTER test_executables INCLUDE REGEX "^unit-")
  add_custom_target(unit-tests DEPENDS ${test_executables})
endif()
