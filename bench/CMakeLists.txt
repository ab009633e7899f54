add_executable(varlake_bench jobs.cc life.cc main.cc vortex_count.cc vortex_read.cc vortex_write.cc)
# The layers and not the shared library, to measure the code as the command runs it.
target_link_libraries(varlake_bench PRIVATE
  varlake_table Parquet::parquet_shared simdjson::simdjson ZLIB::ZLIB)
# As position-independent as the library that it shares the precompiled header with.
set_target_properties(varlake_bench PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_compile_options(varlake_bench PRIVATE -fPIC)
target_precompile_headers(varlake_bench REUSE_FROM varlake_util)
add_dependencies(varlake_bench varlake_cli)
