bld_library(audit bld_elf bld_model bld_sandbox ${ZYDIS_LIBRARY})
