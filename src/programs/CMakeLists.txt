# Small programs and libraries that bld mounts into a build, installs into a prefix or puts into a bundle.
foreach(program binder emulator installer launcher meter shim slots)
  add_subdirectory(${program})
endforeach()

# What an x86 host puts into a tree for Arm, where it has a cross compiler. The glob notices one that comes later.
string(REGEX REPLACE "([^:]+):?" "\\1/aarch64-*linux-gnu-g++;" patterns "$ENV{PATH}")
file(GLOB cross_compilers CONFIGURE_DEPENDS ${patterns})
if(cross_compilers AND NOT CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  list(GET cross_compilers 0 cross)
  set(compile ${cross} -std=c++20 -O2 -s -fno-exceptions "-I${PROJECT_SOURCE_DIR}/src")
  set(out "${PROJECT_BINARY_DIR}/libexec/aarch64")
  add_custom_command(OUTPUT "${out}/bld-launcher" "${out}/bld-trap.so" DEPENDS bld-launcher bld-trap VERBATIM
    COMMAND ${CMAKE_COMMAND} -E make_directory "${out}"
    COMMAND ${compile} -static "${CMAKE_CURRENT_SOURCE_DIR}/launcher/main.cpp" -o "${out}/bld-launcher"
    COMMAND ${compile} -shared -fPIC -Wl,--as-needed "${CMAKE_CURRENT_SOURCE_DIR}/emulator/trap/trap.cpp" -o "${out}/bld-trap.so")
  add_custom_target(bld-cross-programs DEPENDS "${out}/bld-launcher")
  add_dependencies(bld bld-cross-programs)
  install(DIRECTORY "${out}" DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/bld USE_SOURCE_PERMISSIONS)
endif()
