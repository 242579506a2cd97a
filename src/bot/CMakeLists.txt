bld_library(bot bld_app bld_forge)
