bld_library(isa bld_elf bld_sandbox ${ZYDIS_LIBRARY})
