bld_preloaded_library(slots "${CMAKE_CURRENT_SOURCE_DIR}")
