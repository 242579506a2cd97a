bld_library(export bld_cache bld_release bld_report)

configure_file(install.sh "${PROJECT_BINARY_DIR}/libexec/install.sh" COPYONLY)
install(PROGRAMS install.sh DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/bld)
