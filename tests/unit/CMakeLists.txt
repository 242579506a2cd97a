find_package(GTest REQUIRED)
include(GoogleTest)

add_custom_target(unit_tests)

# Each folder here tests the library of the same name, as the program test_NAME.
file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *)
foreach(name ${folders})
  file(GLOB sources CONFIGURE_DEPENDS "${name}/*.cpp")
  if(NOT sources OR NOT TARGET bld_${name})
    continue()
  endif()
  add_executable(test_${name})
  add_dependencies(unit_tests test_${name})
  bld_sources(test_${name} "${CMAKE_CURRENT_SOURCE_DIR}/${name}")
  # Optimising the tests themselves only makes the build longer.
  target_compile_options(test_${name} PRIVATE -O0)
  target_include_directories(test_${name} PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
  target_compile_definitions(test_${name} PRIVATE
    BLD_SOURCE_DIR="${PROJECT_SOURCE_DIR}" BLD_BINARY_DIR="${PROJECT_BINARY_DIR}")
  target_link_libraries(test_${name} PRIVATE bld_${name} bld_os GTest::gmock GTest::gtest_main)
  gtest_discover_tests(test_${name} TEST_PREFIX "${name}." PROPERTIES LABELS unit DISCOVERY_MODE PRE_TEST)
endforeach()

target_link_libraries(test_builder PRIVATE bld_engine)
target_link_libraries(test_reuse PRIVATE bld_engine)
target_link_libraries(test_audit PRIVATE bld_finish)
target_link_libraries(test_platform PRIVATE bld_config)
target_link_libraries(test_plan PRIVATE bld_config)
foreach(name audit platform plan engine exec reuse trace)
  add_dependencies(test_${name} bld-shim bld-launcher)
endforeach()
