bld_library(os bld_base Threads::Threads)
