bld_library(store bld_env bld_elf bld_os bld_model LibArchive::LibArchive)
