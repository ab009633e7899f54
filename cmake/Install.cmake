# The installed product: one shared library made of all layers, its headers and the command.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

get_property(layers GLOBAL PROPERTY VARLAKE_LAYERS)
add_library(varlake SHARED)
add_library(Varlake::varlake ALIAS varlake)
foreach(layer IN LISTS layers)
  # The objects bring in the code that nothing refers to; the link brings what the layer needs.
  target_sources(varlake PRIVATE $<TARGET_OBJECTS:varlake_${layer}>)
  target_link_libraries(varlake PRIVATE varlake_${layer})
endforeach()
target_link_libraries(varlake PUBLIC Arrow::arrow_shared)
target_compile_features(varlake PUBLIC cxx_std_20)
target_include_directories(varlake PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(varlake PROPERTIES
  LINKER_LANGUAGE CXX
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
set_target_properties(varlake varlake_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Varlake)
configure_package_config_file(${CMAKE_CURRENT_LIST_DIR}/VarlakeConfig.cmake.in VarlakeConfig.cmake
  INSTALL_DESTINATION ${package_folder})
write_basic_package_version_file(VarlakeConfigVersion.cmake COMPATIBILITY SameMinorVersion)

install(TARGETS varlake EXPORT VarlakeTargets)
install(TARGETS varlake_cli)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/varlake TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)
install(EXPORT VarlakeTargets NAMESPACE Varlake:: DESTINATION ${package_folder})
install(FILES
  ${PROJECT_BINARY_DIR}/VarlakeConfig.cmake ${PROJECT_BINARY_DIR}/VarlakeConfigVersion.cmake
  DESTINATION ${package_folder})
