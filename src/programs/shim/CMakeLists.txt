bld_helper_program(shim)
target_include_directories(bld-shim SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
