# Every Rekindle process starts this, from the library's directory and with an empty environment (src/common/watchdog.hpp).
# It therefore loads no library but libc, which also keeps start-up short.
add_executable(rekindle-watchdog main.cpp)
set_target_properties(rekindle-watchdog PROPERTIES
  OUTPUT_NAME rekindle-watchdog-${PROJECT_VERSION} RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
target_compile_options(rekindle-watchdog PRIVATE $<$<CONFIG:Release>:-O1> -fno-sanitize=all)
target_link_options(rekindle-watchdog PRIVATE -static-libstdc++ -static-libgcc LINKER:--as-needed -fno-sanitize=all)
target_link_libraries(rekindle-watchdog PRIVATE rekindle-cleanup)
add_dependencies(rekindle rekindle-watchdog)
if(REKINDLE_INSTALL)
  include(GNUInstallDirs)
  install(TARGETS rekindle-watchdog RUNTIME DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
