bld_library(trace bld_model bld_sandbox)
