bld_library(model bld_base nlohmann_json::nlohmann_json)
