# CPack runs this on the staged files. It adds what Debian's policy asks of a package, and a plain install does not need.

set(share "${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share")

string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE "${share}/doc/bld/changelog" "bld (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium

  * See the git history for the changes.

 -- ${CPACK_PACKAGE_CONTACT}  ${date}
")
execute_process(COMMAND gzip -9nf doc/bld/changelog man/man1/bld.1 WORKING_DIRECTORY "${share}"
  COMMAND_ERROR_IS_FATAL ANY)

# Debian's zsh searches the first below /usr/local, and only the second below /usr.
file(RENAME "${share}/zsh/site-functions" "${share}/zsh/vendor-completions")

file(WRITE "${share}/lintian/overrides/bld"
  "# These are copied into installed trees and sandboxes, where the host's libraries may be others.
bld: statically-linked-binary [usr/libexec/bld/*]
bld: embedded-library zlib [usr/libexec/bld/bld-installer]
# It only looks whether the database has changed, and then probes the host again.
bld: uses-dpkg-database-directly [usr/bin/bld]
")
file(CHMOD "${share}/doc/bld/changelog.gz" "${share}/lintian/overrides/bld"
  PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)

# A Debian package is for one machine, and dpkg-shlibdeps refuses the cross-compiled files of another.
file(REMOVE_RECURSE "${CPACK_TEMPORARY_DIRECTORY}/usr/libexec/bld/aarch64")
