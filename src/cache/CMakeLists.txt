bld_library(cache bld_store bld_fetch bld_sched)
