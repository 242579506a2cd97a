bld_library(elf bld_os PkgConfig::libelf PkgConfig::libdw)
