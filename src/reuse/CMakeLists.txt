bld_library(reuse bld_builder bld_cache)
