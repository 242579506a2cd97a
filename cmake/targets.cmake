# Gives a target the files of FOLDER, the include root and the project's warnings.
function(bld_sources target folder)
  file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cpp")
  target_sources(${target} PRIVATE ${sources})
  target_include_directories(${target} PUBLIC "${PROJECT_SOURCE_DIR}/src")
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wconversion -Wno-missing-field-initializers $<$<BOOL:${BLD_WERROR}>:-Werror>
    -ffunction-sections -fdata-sections)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${BLD_UNITY} UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# The library of the current folder, as bld_NAME. The other arguments are what it links.
function(bld_library name)
  add_library(bld_${name} STATIC)
  bld_sources(bld_${name} "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(bld_${name} PUBLIC ${ARGN})
  if(BLD_SANITIZE)
    target_compile_options(bld_${name} PUBLIC -fsanitize=${BLD_SANITIZE} -fno-sanitize-recover=all)
    target_link_options(bld_${name} PUBLIC -fsanitize=${BLD_SANITIZE})
  endif()
endfunction()

# A small static program that bld copies or mounts elsewhere, as libexec/bld-NAME.
function(bld_helper_program name)
  add_executable(bld-${name})
  bld_sources(bld-${name} "${CMAKE_CURRENT_SOURCE_DIR}")
  # Optimised in every build type: each compiler call and program start pays for it.
  target_compile_options(bld-${name} PRIVATE -O2)
  target_link_options(bld-${name} PRIVATE -static -s -Wl,--gc-sections)
  set_target_properties(bld-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/libexec")
  install(TARGETS bld-${name} DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/bld)
endfunction()

# A library that bld preloads into the programs of a build, as libexec/bld-NAME.so. It may need only the C library.
function(bld_preloaded_library name folder)
  add_library(bld-${name} MODULE)
  bld_sources(bld-${name} "${folder}")
  target_compile_options(bld-${name} PRIVATE -O2 -fno-exceptions)
  target_link_options(bld-${name} PRIVATE -s -Wl,--as-needed)
  set_target_properties(bld-${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/libexec")
  install(TARGETS bld-${name} DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/bld)
endfunction()
