bld_library(rpmspec bld_model)
