bld_library(isa bld_elf ${ZYDIS_LIBRARY})
