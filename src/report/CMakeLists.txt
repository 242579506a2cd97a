bld_library(report bld_os bld_model)
