bld_library(model bld_isa bld_gpu nlohmann_json::nlohmann_json)
