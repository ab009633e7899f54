add_executable(varlake_bench jobs.cc life.cc main.cc vortex_count.cc vortex_read.cc vortex_write.cc)
# The layers and not the shared library, to measure the code as the command runs it.
target_link_libraries(varlake_bench PRIVATE
  varlake_table Parquet::parquet_shared simdjson::simdjson ZLIB::ZLIB)
add_dependencies(varlake_bench varlake_cli)
