bld_library(cache bld_store bld_fetch bld_sched)

configure_file(install.sh "${PROJECT_BINARY_DIR}/libexec/install.sh" COPYONLY)
install(PROGRAMS install.sh DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/bld)
