bld_library(platform bld_model bld_sandbox)
