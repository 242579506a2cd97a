bld_library(spec bld_model bld_os)
