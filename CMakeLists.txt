cmake_minimum_required(VERSION 3.22)
project(bld VERSION 0.2.0 LANGUAGES CXX)
# ON only in the commit that is the release. Every other build calls itself VERSION-dev+COMMIT.
set(BLD_RELEASED OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

option(BLD_WERROR "Treat compiler warnings as errors" OFF)
option(BLD_TESTS "Build the tests" ON)
# The libraries' headers cost more to parse than our files do, for the compiler and for clang-tidy alike.
option(BLD_UNITY "Compile each folder as one translation unit" ON)
option(BLD_PORTABLE "The libraries are not the system's, and must not use the settings of the place where they were built" OFF)
set(BLD_SANITIZE "" CACHE STRING "The value of -fsanitize for the libraries and the unit tests")

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

if(BLD_PORTABLE)
  add_compile_definitions(BLD_PORTABLE)
endif()
add_subdirectory(src)
include(cmake/package.cmake)
if(BLD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
