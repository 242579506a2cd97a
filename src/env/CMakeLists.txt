bld_library(env bld_model bld_os)
