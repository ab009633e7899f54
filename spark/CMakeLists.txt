# Leaves the jar in the Python package of the build folder.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
find_path(JNI_INCLUDE_DIR jni.h HINTS ENV JAVA_HOME PATH_SUFFIXES include REQUIRED)
find_program(MAVEN mvn REQUIRED)

add_library(varlake_jni MODULE native/jni.cc)
target_include_directories(varlake_jni SYSTEM PRIVATE ${JNI_INCLUDE_DIR} ${JNI_INCLUDE_DIR}/linux)
target_link_libraries(varlake_jni PRIVATE varlake_abi)
# Another copy of the library in the process must not stand in for this one.
target_link_options(varlake_jni PRIVATE LINKER:--exclude-libs,ALL)

file(GLOB_RECURSE java_sources CONFIGURE_DEPENDS src/main/*)
set(compiled ${CMAKE_CURRENT_BINARY_DIR}/compiled)
add_custom_command(OUTPUT ${compiled}
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${CMAKE_CURRENT_BINARY_DIR}/maven
  COMMAND ${MAVEN} --batch-mode --quiet --file ${CMAKE_CURRENT_SOURCE_DIR}/pom.xml
    -Drevision=${PROJECT_VERSION} -Doutput=${CMAKE_CURRENT_BINARY_DIR}/maven compile
  COMMAND ${CMAKE_COMMAND} -E touch ${compiled}
  DEPENDS pom.xml ${java_sources}
  COMMENT "Compiling the Spark connector")
add_custom_target(varlake_spark_classes DEPENDS ${compiled})

set(jar ${PROJECT_BINARY_DIR}/python/varlake/_jars/varlake-spark_2.13-${PROJECT_VERSION}.jar)
add_custom_command(OUTPUT ${jar}
  COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}
    ${Python_EXECUTABLE} -P -m tools.make_jar
    ${CMAKE_CURRENT_BINARY_DIR}/maven/classes $<TARGET_FILE:varlake_jni> ${jar}
  DEPENDS ${compiled} varlake_jni
    ${PROJECT_SOURCE_DIR}/tools/make_jar.py ${PROJECT_SOURCE_DIR}/tools/bundle.py
  COMMENT "Packing the Spark connector")
add_custom_target(varlake_spark ALL DEPENDS ${jar})
add_dependencies(varlake_spark varlake_spark_classes)
