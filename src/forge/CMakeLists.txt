bld_library(forge bld_fetch)
