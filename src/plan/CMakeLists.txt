bld_library(plan bld_model bld_os bld_sandbox yaml-cpp::yaml-cpp)
