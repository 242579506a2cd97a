# What is installed beside the programs, and the Debian package.

# bld_generated(FILE DESTINATION ARGUMENT...) installs what bld prints for those arguments.
function(bld_generated file destination)
  set(path "${PROJECT_BINARY_DIR}/generated/${file}")
  add_custom_command(OUTPUT "${path}" DEPENDS bld
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${PROJECT_BINARY_DIR}/generated"
    COMMAND bld ${ARGN} > "${path}")
  add_custom_target(generated_${file} ALL DEPENDS "${path}")
  install(FILES "${path}" DESTINATION "${destination}")
endfunction()

bld_generated(bld.1 ${CMAKE_INSTALL_MANDIR}/man1 manual)
bld_generated(bld ${CMAKE_INSTALL_DATADIR}/bash-completion/completions completion bash)
bld_generated(_bld ${CMAKE_INSTALL_DATADIR}/zsh/site-functions completion zsh)
bld_generated(bld.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d completion fish)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES cmake/copyright DESTINATION ${CMAKE_INSTALL_DOCDIR})

set(CPACK_GENERATOR DEB)
if(NOT BLD_RELEASED)
  # dpkg sorts this before the release.
  set(CPACK_PACKAGE_VERSION "${PROJECT_VERSION}~dev")
endif()
set(CPACK_PACKAGE_CONTACT "The bld maintainers" CACHE STRING "The package's maintainer, as NAME <ADDRESS>")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "builds packages for several CPU levels, and proves each binary")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "It reads spec files in the cmsdist dialect, builds them in a sandbox,
and installs one tree in which the best variant is chosen at run time.")
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS "${CMAKE_CURRENT_LIST_DIR}/debian_files.cmake")
# Whatever the umask of the user who packs it.
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# All that the starter specs need. apt downloads their alternate sources.
set(CPACK_DEBIAN_PACKAGE_DEPENDS
  "bubblewrap, patchelf, binutils, g++, make, patch, cmake, python3, autoconf, automake, libtool, pkg-config, \
ca-certificates, apt")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "git, xz-utils, bzip2, zstd")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "skopeo, qemu-user-static, meson, ninja-build, gfortran, bash-completion")
include(CPack)
