# The targets are known to every build, so that they can be linted. Only a sanitized one links them.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(varlake_fuzz_targets OBJECT EXCLUDE_FROM_ALL ${sources})
target_include_directories(varlake_fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(varlake_fuzz_targets PUBLIC varlake_hudi varlake_ingest varlake_vortex)
target_precompile_headers(varlake_fuzz_targets REUSE_FROM varlake_util)

if(VARLAKE_SANITIZE AND CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  # libFuzzer steers by the coverage of the layers that hold parsers.
  foreach(target IN ITEMS fuzz_targets variant shredding encoding expr parquet vortex hudi ingest)
    target_compile_options(varlake_${target} PRIVATE
      -fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp)
  endforeach()
  add_executable(varlake_fuzz)
  target_link_libraries(varlake_fuzz PRIVATE varlake_fuzz_targets)
  target_link_options(varlake_fuzz PRIVATE -fsanitize=fuzzer)
  find_package(Python3 REQUIRED)
  add_test(NAME fuzz
    COMMAND Python3::Interpreter -m tools.fuzz --program $<TARGET_FILE:varlake_fuzz> --quick
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endif()
