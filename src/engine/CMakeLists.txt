bld_library(engine bld_reuse)
