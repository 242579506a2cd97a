find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(OpenSSL 3.0 REQUIRED)
find_package(CURL REQUIRED)
find_package(LibArchive REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(libelf REQUIRED IMPORTED_TARGET libelf)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw)
pkg_check_modules(libzstd REQUIRED IMPORTED_TARGET libzstd)
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
# Zydis 3 has another interface, and lacks this header.
find_file(ZYDIS_4_HEADER Zydis/Disassembler.h REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# Older yaml-cpp packages export their target without a namespace.
if(NOT TARGET yaml-cpp::yaml-cpp)
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

# Without this test, the lack would show only when the first helper program is linked.
include(CheckCXXSourceCompiles)
set(CMAKE_REQUIRED_LINK_OPTIONS -static)
check_cxx_source_compiles("int main() { delete new int; }" BLD_LINKS_STATICALLY)
unset(CMAKE_REQUIRED_LINK_OPTIONS)
if(NOT BLD_LINKS_STATICALLY)
  unset(BLD_LINKS_STATICALLY CACHE)
  message(FATAL_ERROR "bld's helper programs are static, but ${CMAKE_CXX_COMPILER} cannot link with -static. "
    "Install glibc-static and libstdc++-static, or use ./bootstrap.")
endif()
