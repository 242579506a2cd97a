# The distribution's Python is the one that has the distribution's pytest.
find_program(BLD_PYTHON python3 HINTS /usr/bin REQUIRED)

set(skips "${PROJECT_BINARY_DIR}/skipped-tests.txt")
file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file ${files})
  get_filename_component(name "${file}" NAME_WE)
  string(REPLACE "test_" "e2e." name "${name}")
  add_test(NAME ${name} COMMAND "${BLD_PYTHON}" -B -m pytest -q -rs -p no:cacheprovider "${file}")
  set_tests_properties(${name} PROPERTIES LABELS e2e COST 10
    ENVIRONMENT "BLD=${PROJECT_BINARY_DIR}/bld;BLD_SKIP_LOG=${skips}")
endforeach()
# The longest by far, so it starts first.
set_tests_properties(e2e.ucx PROPERTIES LABELS "e2e;slow" COST 1000 TIMEOUT 3000)
set_tests_properties(e2e.slurm PROPERTIES LABELS "e2e;slurm" COST 100)

# ctest hides the output of a file that passes, and with it the reasons for its skipped tests.
file(WRITE "${PROJECT_BINARY_DIR}/CTestCustom.cmake"
  "set(CTEST_CUSTOM_PRE_TEST \"truncate -s 0 skipped-tests.txt\")\n"
  "set(CTEST_CUSTOM_POST_TEST \"cat skipped-tests.txt\")\n")
