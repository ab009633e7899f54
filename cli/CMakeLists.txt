file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(varlake_cli ${sources})
target_link_libraries(varlake_cli PRIVATE varlake_table CLI11::CLI11)
# As position-independent as the library that it shares the precompiled header with.
set_target_properties(varlake_cli PROPERTIES OUTPUT_NAME varlake POSITION_INDEPENDENT_CODE OFF)
target_compile_options(varlake_cli PRIVATE -fPIC)
target_precompile_headers(varlake_cli REUSE_FROM varlake_util)

# CLI11 runs once, and optimising it would take most of this folder's build time.
set_source_files_properties(command_line.cc PROPERTIES
  COMPILE_DEFINITIONS VARLAKE_VERSION="${PROJECT_VERSION}"
  COMPILE_OPTIONS "-O0;-U_FORTIFY_SOURCE"
  SKIP_PRECOMPILE_HEADERS ON)
