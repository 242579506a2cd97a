# run.sh builds it. It is always declared, so that clang-tidy reads it.
add_executable(fuzz_readers EXCLUDE_FROM_ALL)
bld_sources(fuzz_readers "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(fuzz_readers PRIVATE bld_rpmspec)
target_link_options(fuzz_readers PRIVATE -fsanitize=fuzzer)
