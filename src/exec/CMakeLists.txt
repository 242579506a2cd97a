bld_library(exec bld_engine bld_config)
