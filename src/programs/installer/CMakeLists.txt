# The distribution's static libraries. Not every distribution has them, and only `bld export` needs the installer.
# zlib comes before libelf too, since some builds of that have a crc32 of their own.
foreach(name archive z elf crypto zstd z lzma bz2)
  find_library(BLD_STATIC_${name} lib${name}.a)
  if(NOT BLD_STATIC_${name})
    message(WARNING "There is no lib${name}.a, so this bld cannot export bundles.")
    return()
  endif()
  list(APPEND static_libraries "${BLD_STATIC_${name}}")
endforeach()

# What some builds of libarchive and libelf need.
foreach(name nettle iconv eu)
  find_library(BLD_STATIC_${name} lib${name}.a)
  if(BLD_STATIC_${name})
    list(APPEND static_libraries "${BLD_STATIC_${name}}")
  endif()
endforeach()

bld_helper_program(installer)
# By file, since the targets would bring their shared libraries along.
foreach(name release store relocate env model isa gpu elf sandbox sched os base)
  target_link_libraries(bld-installer PRIVATE $<TARGET_FILE:bld_${name}>)
  add_dependencies(bld-installer bld_${name})
endforeach()
target_link_libraries(bld-installer PRIVATE ${static_libraries} Threads::Threads ${CMAKE_DL_LIBS} fmt::fmt-header-only)
target_include_directories(bld-installer SYSTEM PRIVATE
  ${OPENSSL_INCLUDE_DIR} $<TARGET_PROPERTY:nlohmann_json::nlohmann_json,INTERFACE_INCLUDE_DIRECTORIES>)
# The work is done in the libraries. Without inlining, this unit also supplies them with fmt, which has no static form.
target_compile_options(bld-installer PRIVATE -O0)
# libcrypto can load modules and look up hosts, which a static program cannot, and SHA-256 does not need.
# Nor does it need random numbers, for which Ubuntu 26.04's libcrypto calls a library that libssl-dev does not bring.
foreach(name dlopen getaddrinfo gethostbyname
    jent_entropy_init_ex jent_entropy_collector_alloc jent_entropy_collector_free jent_read_entropy)
  target_link_options(bld-installer PRIVATE "LINKER:--wrap=${name},--defsym=__wrap_${name}=abort")
endforeach()
add_dependencies(bld bld-installer)
