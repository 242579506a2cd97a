bld_helper_program(shim)
