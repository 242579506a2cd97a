bld_library(results bld_model)
