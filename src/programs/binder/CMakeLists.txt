bld_helper_program(binder)
