# Leaves an importable package in python/ of the build folder. docs/packaging.md has the reasons.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -I -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind 3 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cc)
# With the flags of the library, whose precompiled header it shares.
nanobind_add_module(_native ${sources} NB_SUPPRESS_WARNINGS NOMINSIZE PROTECT_STACK NOSTRIP
  BACKEND_MODULE nanobind_backend STABLE_ABI_VERSION 3.11)
target_link_libraries(_native PRIVATE varlake_abi)
target_precompile_headers(_native REUSE_FROM varlake_util)

set(package ${CMAKE_CURRENT_BINARY_DIR}/varlake)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/varlake
  varlake/*.py varlake/*.pyi varlake/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(module IN LISTS modules ITEMS _sql)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/varlake/${module} ${package}/${module} SYMBOLIC)
endforeach()

add_custom_command(OUTPUT ${package}/_native.abi3.so
  COMMAND ${Python_EXECUTABLE} -I ${PROJECT_SOURCE_DIR}/tools/bundle.py
    ${package}/_libraries $<TARGET_FILE:_native> ${package}/_native.abi3.so
  DEPENDS _native ${PROJECT_SOURCE_DIR}/tools/bundle.py
  COMMENT "Bundling the Python package")
add_custom_target(varlake_python ALL DEPENDS ${package}/_native.abi3.so varlake_cli)

# Where the command of this build looks for a Python to run SQL with.
file(GENERATE OUTPUT ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/varlake-python
  CONTENT "#!/bin/sh\nPYTHONPATH='${CMAKE_CURRENT_BINARY_DIR}' exec '${Python_EXECUTABLE}' \"$@\"\n"
  FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

if(VARLAKE_BUILD_SPARK)
  add_subdirectory(../spark ${PROJECT_BINARY_DIR}/spark)
endif()
