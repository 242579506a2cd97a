bld_library(finish bld_relocate)
