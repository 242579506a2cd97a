bld_library(config bld_rpmspec yaml-cpp::yaml-cpp)
