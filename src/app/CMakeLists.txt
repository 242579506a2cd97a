bld_library(app bld_exec bld_export bld_lint bld_report bld_bench)

file(RELATIVE_PATH bin_to_libexec "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBEXECDIR}")
file(RELATIVE_PATH bin_to_data "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_DATADIR}")
target_compile_definitions(bld_app PRIVATE BLD_BIN_TO_LIBEXEC="${bin_to_libexec}" BLD_BIN_TO_DATA="${bin_to_data}")

# The starter specs, for a bld that runs from its build folder and for an installed one.
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/build.yaml" "${PROJECT_BINARY_DIR}/starter.yaml" SYMBOLIC)
install(FILES "${PROJECT_SOURCE_DIR}/build.yaml" DESTINATION ${CMAKE_INSTALL_DATADIR}/bld)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/specs" "${PROJECT_SOURCE_DIR}/toolfiles" DESTINATION ${CMAKE_INSTALL_DATADIR}/bld)
