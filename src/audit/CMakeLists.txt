bld_library(audit bld_platform)
