bld_helper_program(emulator)
target_sources(bld-emulator PRIVATE ../../trace/path_walker.cpp ../../trace/tracer.cpp)

bld_preloaded_library(trap "${CMAKE_CURRENT_SOURCE_DIR}/trap")
