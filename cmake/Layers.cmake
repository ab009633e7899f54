# What every target of the project is compiled with.
add_library(varlake_settings INTERFACE)
target_include_directories(varlake_settings INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_include_directories(varlake_settings SYSTEM INTERFACE ${XXHASH_INCLUDE_DIR})
target_link_libraries(varlake_settings INTERFACE Arrow::arrow_shared fmt::fmt Threads::Threads)
target_compile_definitions(varlake_settings INTERFACE VARLAKE_VERSION="${PROJECT_VERSION}")
target_compile_options(varlake_settings INTERFACE
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${VARLAKE_WERROR}>:-Werror>)
if(VARLAKE_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(varlake_settings INTERFACE ${sanitizers} -fno-omit-frame-pointer)
  target_link_options(varlake_settings INTERFACE ${sanitizers})
endif()
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  # A timestamp inside a precompiled header would defeat ccache.
  target_compile_options(varlake_settings INTERFACE "SHELL:-Xclang -fno-pch-timestamp")
endif()

# <chrono> alone would take half the time of most files that include it.
set(VARLAKE_PRECOMPILED_HEADERS
  <arrow/api.h> <arrow/io/interfaces.h> <fmt/format.h> <fmt/ranges.h> <algorithm> <charconv> <chrono>
  <condition_variable> <deque> <filesystem> <functional> <map> <mutex> <numeric> <random> <ranges>
  <set> <span> <thread>)

# varlake_layer(NAME [USES lower layers...] [LINKS libraries...])
#
# Builds src/NAME. Its headers are reached as "varlake/NAME/x.h" through a link that only the
# layers above it get on their include path, so an include against the order does not compile.
function(varlake_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LINKS")
  set(view ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${view}/varlake)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${name} ${view}/varlake/${name} SYMBOLIC)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cc)
  add_library(varlake_${name} STATIC ${sources})
  list(TRANSFORM arg_USES PREPEND varlake_)
  target_include_directories(varlake_${name} PUBLIC ${view})
  target_link_libraries(varlake_${name} PUBLIC varlake_settings ${arg_USES} PRIVATE ${arg_LINKS})
  if(name STREQUAL "util")
    target_precompile_headers(varlake_util PRIVATE ${VARLAKE_PRECOMPILED_HEADERS})
  else()
    target_precompile_headers(varlake_${name} REUSE_FROM varlake_util)
  endif()
  set_property(GLOBAL APPEND PROPERTY VARLAKE_LAYERS ${name})
endfunction()
