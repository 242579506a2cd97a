bld_library(plan bld_rpmspec bld_platform bld_store)

# The adapter is part of the program, so that there is nothing to install or to find.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS generator_adapter.py)
file(READ generator_adapter.py adapter)
file(CONFIGURE OUTPUT generator_adapter.inc CONTENT "R\"python(@adapter@)python\"\n" @ONLY)
target_include_directories(bld_plan PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
