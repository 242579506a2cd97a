bld_library(change bld_app)
