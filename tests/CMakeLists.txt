find_package(GTest REQUIRED)

add_subdirectory(fuzz)

# Test code itself gains nothing from optimisation, and compiles several times faster without.
add_compile_options(-O0)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
add_library(varlake_test_support STATIC ${support_sources})
target_include_directories(varlake_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(varlake_test_support PUBLIC varlake_util GTest::gmock GTest::gtest_main)
target_precompile_headers(varlake_test_support PRIVATE
  ${VARLAKE_PRECOMPILED_HEADERS} <gmock/gmock.h> <gtest/gtest.h>)
set_source_files_properties(
  support/files.cc variant/spark_test.cc vortex/conformance_test.cc vortex/damage_test.cc
  vortex/types_test.cc PROPERTIES COMPILE_DEFINITIONS VARLAKE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# tests/NAME/*.cc become the program NAME_test.
get_property(layers GLOBAL PROPERTY VARLAKE_LAYERS)
foreach(layer IN LISTS layers)
  file(GLOB sources CONFIGURE_DEPENDS ${layer}/*.cc)
  if(NOT sources)
    continue()
  endif()
  add_executable(${layer}_test ${sources})
  target_link_libraries(${layer}_test PRIVATE
    varlake_${layer} varlake_test_support Parquet::parquet_shared simdjson::simdjson)
  # As position-independent as the library that it shares the precompiled header with.
  set_target_properties(${layer}_test PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${layer}_test PRIVATE -fPIC)
  target_precompile_headers(${layer}_test REUSE_FROM varlake_test_support)
  # In parts, so that the longest program does not leave the other cores idle.
  foreach(part RANGE 3)
    add_test(NAME ${layer}_${part} COMMAND ${layer}_test)
    set_tests_properties(${layer}_${part} PROPERTIES
      ENVIRONMENT "GTEST_TOTAL_SHARDS=4;GTEST_SHARD_INDEX=${part}")
  endforeach()
endforeach()

# The longest start first.
set_tests_properties(table_0 table_1 table_2 table_3 PROPERTIES COST 20)

# Again with Vortex base files. Under sanitizers, Vortex has its own tests and its fuzzer.
if(NOT VARLAKE_SANITIZE)
  add_test(NAME table_on_vortex COMMAND table_test --gtest_filter=-*Faults*)
  set_tests_properties(table_on_vortex PROPERTIES ENVIRONMENT VARLAKE_TEST_VORTEX=1 COST 30)
endif()
target_sources(vortex_test PRIVATE encoding/arrays.cc encoding/conformance.cc)
