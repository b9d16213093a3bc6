include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/rekindle)
set(pkgconfig_dir ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# Installed files refer to each other by relative paths, so the tree is relocatable. Paths of dependencies are absolute.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(rekindle_library_dirs)
foreach(library IN LISTS MPI_CXX_LIBRARIES ZLIB_LIBRARIES xxhash_LINK_LIBRARIES)
  if(EXISTS "${library}")
    cmake_path(GET library PARENT_PATH directory)
    file(REAL_PATH ${directory} directory)
    list(APPEND rekindle_library_dirs ${directory})
  endif()
endforeach()
list(REMOVE_DUPLICATES rekindle_library_dirs)
get_property(rekindle_modules GLOBAL PROPERTY REKINDLE_MODULES)
set_target_properties(rekindle ${rekindle_modules} ${rekindle_commands} PROPERTIES
  INSTALL_RPATH "$ORIGIN/${bin_to_lib};${rekindle_library_dirs}" INSTALL_RPATH_USE_LINK_PATH ON)
set_target_properties(rekindle PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# The library finds its own dependencies at run time. A user's linker need not, and one with a sysroot cannot.
target_link_options(rekindle INTERFACE $<INSTALL_INTERFACE:LINKER:--allow-shlib-undefined>)

install(TARGETS rekindle EXPORT rekindle INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS ${rekindle_commands})
install(TARGETS ${rekindle_modules} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY include/rekindle TYPE INCLUDE)
install(PROGRAMS jobs/rekindle-slurm.sh TYPE BIN RENAME rekindle-slurm)
install(DIRECTORY jobs DESTINATION ${CMAKE_INSTALL_DATADIR}/rekindle FILES_MATCHING PATTERN *.sbatch)
install(DIRECTORY docs TYPE DOC OPTIONAL)
install(FILES README.md CHANGELOG.md TYPE DOC OPTIONAL)

# A program built by another compiler must still link the C++ runtime that the library was built with.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  find_library(REKINDLE_CXX_RUNTIME libstdc++.so.6 HINTS ${rekindle_library_dirs} ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES}
               NO_DEFAULT_PATH)
  mark_as_advanced(REKINDLE_CXX_RUNTIME)
endif()

install(EXPORT rekindle NAMESPACE rekindle:: FILE rekindle-targets.cmake DESTINATION ${package_dir})
configure_package_config_file(cmake/rekindle-config.cmake.in rekindle-config.cmake INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(rekindle-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/rekindle-config.cmake ${PROJECT_BINARY_DIR}/rekindle-config-version.cmake
        DESTINATION ${package_dir})

file(RELATIVE_PATH pkgconfig_to_lib ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
get_target_property(pkgconfig_includes cereal::cereal INTERFACE_INCLUDE_DIRECTORIES)
list(TRANSFORM pkgconfig_includes PREPEND -I)
list(JOIN pkgconfig_includes " " pkgconfig_includes)
if(REKINDLE_CXX_RUNTIME)
  cmake_path(GET REKINDLE_CXX_RUNTIME PARENT_PATH runtime_dir)
  set(pkgconfig_runtime "-L${runtime_dir} -Wl,-rpath,${runtime_dir}")
endif()
configure_file(cmake/rekindle.pc.in rekindle.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/rekindle.pc DESTINATION ${pkgconfig_dir})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME rekindle-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "/\\.(git|deps|lint|sanitizers)(/|$)" "^${PROJECT_SOURCE_DIR}/build[^/]*/")
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()
