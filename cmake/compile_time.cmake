# Settings and functions that shorten the build.

# With its default threshold, GCC's garbage collector takes an eighth of the time of a file with many templates.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=1048576>) # in KiB

# -O2 implies these. GCC lets code at -O1 or -Og reuse a header precompiled at -O2 only if they are set there too.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_compile_options("$<$<CONFIG:Release>:-munroll-only-small-loops;-mvzeroupper>")
endif()

set(REKINDLE_UNITY_GROUP_BYTES 80000)

if(PROJECT_IS_TOP_LEVEL)
  # A change to the shared library's code does not relink the programs that use it.
  set(CMAKE_LINK_DEPENDS_NO_SHARED ON)

  # An empty CMAKE_CXX_COMPILER_LAUNCHER turns ccache off.
  find_program(REKINDLE_CCACHE ccache)
  mark_as_advanced(REKINDLE_CCACHE)
  if(REKINDLE_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
    # A precompiled header records absolute paths, so base_dir must not let another checkout reuse it. Depend mode
    # hashes the included files themselves, and saves a run of the preprocessor on each miss. The settings are
    # environment variables because ccache accepts them on its command line only from version 4.8.
    set(CMAKE_CXX_COMPILER_LAUNCHER
        env CCACHE_BASEDIR= CCACHE_DEPEND=1 CCACHE_SLOPPINESS=pch_defines,time_macros ${REKINDLE_CCACHE})
    # Clang would reject a cached precompiled header after a checkout changes the modification time of its inputs.
    add_compile_options("$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
  endif()
endif()

# rekindle_precompile_headers(TARGET [HEADER...]): precompiles the common standard headers and each HEADER for TARGET.
function(rekindle_precompile_headers target)
  set(standard_headers algorithm chrono filesystem fstream functional iostream map memory mutex optional ranges set
                       span string thread unordered_map variant vector)
  list(TRANSFORM standard_headers REPLACE ".+" "<\\0>")
  target_precompile_headers(${target} PRIVATE ${standard_headers} ${ARGN})
endfunction()

# rekindle_add_unity_groups(TARGET DIRECTORY...): compiles the sources of each DIRECTORY as one translation unit, so that
# their common templates are instantiated once. Names with internal linkage must therefore be unique in a directory.
# A directory above REKINDLE_UNITY_GROUP_BYTES of source is divided evenly, which bounds the rebuild after an edit.
function(rekindle_add_unity_groups target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  foreach(directory IN LISTS ARGN)
    file(GLOB sources ${directory}/*.cpp)
    set(total_bytes 0)
    set(grouped_sources)
    set(offsets)
    foreach(source IN LISTS sources)
      # Highway includes such a file once for each instruction set.
      file(STRINGS ${source} highway_lines REGEX "^#define HWY_TARGET_INCLUDE")
      if(NOT highway_lines)
        list(APPEND grouped_sources ${source})
        list(APPEND offsets ${total_bytes})
        file(SIZE ${source} source_bytes)
        math(EXPR total_bytes "${total_bytes} + ${source_bytes}")
      endif()
    endforeach()
    string(MAKE_C_IDENTIFIER ${directory} group_name)
    math(EXPR group_count "${total_bytes} / ${REKINDLE_UNITY_GROUP_BYTES} + 1")
    foreach(source offset IN ZIP_LISTS grouped_sources offsets)
      math(EXPR group_index "${offset} * ${group_count} / (${total_bytes} + 1)")
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group_name}_${group_index})
    endforeach()
  endforeach()
endfunction()
