bld_library(bench bld_report)
