# Small static programs that bld mounts into a build, installs into a prefix or puts into a bundle.
foreach(program binder emulator installer launcher meter shim)
  add_subdirectory(${program})
endforeach()
