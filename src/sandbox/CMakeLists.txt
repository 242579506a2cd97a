bld_library(sandbox bld_os)
