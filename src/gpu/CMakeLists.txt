bld_library(gpu bld_elf PkgConfig::libzstd ZLIB::ZLIB)
