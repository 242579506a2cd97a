bld_helper_program(meter)
