bld_library(platform bld_trace)
