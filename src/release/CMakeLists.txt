bld_library(release bld_store)
