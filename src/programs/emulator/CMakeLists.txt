bld_helper_program(emulator)
target_sources(bld-emulator PRIVATE ../../trace/path_walker.cpp ../../trace/tracer.cpp)

add_library(bld-trap MODULE)
bld_sources(bld-trap "${CMAKE_CURRENT_SOURCE_DIR}/trap")
target_compile_options(bld-trap PRIVATE -fno-exceptions)
target_link_options(bld-trap PRIVATE -s -Wl,--as-needed)
set_target_properties(bld-trap PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/libexec")
install(TARGETS bld-trap DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/bld)
