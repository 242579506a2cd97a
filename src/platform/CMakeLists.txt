bld_library(platform bld_elf bld_model bld_sandbox)
