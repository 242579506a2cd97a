bld_library(finish bld_model)
