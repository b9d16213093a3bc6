# A user's project, which the tests copy out of the checkout. It deliberately sets no C++ standard.
cmake_minimum_required(VERSION 4.4)
project(count_errors LANGUAGES CXX)

if(REKINDLE_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(rekindle GIT_REPOSITORY ${REKINDLE_GIT_URL} GIT_TAG ${REKINDLE_GIT_TAG})
  FetchContent_MakeAvailable(rekindle)
else()
  find_package(rekindle 0.3 REQUIRED)
endif()

add_executable(count-errors main.cpp)
target_link_libraries(count-errors PRIVATE rekindle::rekindle)
