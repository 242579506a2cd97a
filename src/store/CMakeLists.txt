bld_library(store bld_env bld_relocate bld_sandbox bld_sched)
