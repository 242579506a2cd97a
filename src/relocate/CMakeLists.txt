bld_library(relocate bld_model LibArchive::LibArchive)
