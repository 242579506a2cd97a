bld_helper_program(shim)
target_include_directories(bld-shim SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
# The shim is the program that carries the observer into a sandbox.
target_sources(bld-shim PRIVATE ../../trace/path_walker.cpp ../../trace/tracer.cpp)
