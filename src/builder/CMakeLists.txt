bld_library(builder bld_plan bld_store bld_sched bld_audit bld_finish bld_results)

foreach(script prelude share-jobs)
  configure_file(${script}.sh "${PROJECT_BINARY_DIR}/libexec/${script}.sh" COPYONLY)
endforeach()
install(FILES prelude.sh DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/bld)
install(PROGRAMS share-jobs.sh DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/bld)
