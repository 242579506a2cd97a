bld_library(ci bld_app)
