bld_library(plan bld_model bld_os bld_sandbox bld_spec yaml-cpp::yaml-cpp)
