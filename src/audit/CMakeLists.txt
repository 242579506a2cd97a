bld_library(audit bld_platform bld_fetch bld_store)
