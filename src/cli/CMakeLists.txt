add_executable(bld)
bld_sources(bld "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(bld PRIVATE bld_change bld_bot CLI11::CLI11 spdlog::spdlog)
target_link_options(bld PRIVATE -Wl,--gc-sections -Wl,--as-needed)
set_target_properties(bld PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
add_dependencies(bld bld-binder bld-emulator bld-launcher bld-meter bld-shim bld-slots bld-trap)
set_source_files_properties(parser.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O0)
# Of several copies of a template, the linker keeps the first. The planner must not get parser.cpp's unoptimised ones.
target_link_options(bld PRIVATE -Wl,--whole-archive $<TARGET_FILE:bld_rpmspec> $<TARGET_FILE:bld_plan> -Wl,--no-whole-archive)
install(TARGETS bld)

# The version names the commit. It has a file of its own, so that a new commit recompiles nothing else.
set(version_source "${CMAKE_CURRENT_BINARY_DIR}/version.cpp")
add_custom_target(bld_version BYPRODUCTS "${version_source}" COMMENT "Checking the version"
  COMMAND "${CMAKE_COMMAND}" "-DTOP=${PROJECT_SOURCE_DIR}" -DVERSION=${PROJECT_VERSION} -DRELEASED=${BLD_RELEASED}
    "-DOUTPUT=${version_source}" -P "${PROJECT_SOURCE_DIR}/cmake/version.cmake" VERBATIM)
add_dependencies(bld bld_version)
target_sources(bld PRIVATE "${version_source}")
set_source_files_properties("${version_source}" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
