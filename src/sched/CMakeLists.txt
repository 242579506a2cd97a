bld_library(sched bld_os)
