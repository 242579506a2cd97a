bld_library(lint bld_plan)
