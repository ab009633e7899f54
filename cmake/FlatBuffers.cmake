# varlake_flatbuffers(LAYER NAME)
#
# Makes "NAME_generated.h" from src/LAYER/NAME.fbs. It does so while configuring, since clang-tidy
# needs the header before anything is built, and marks it as a system header, in which neither the
# compiler nor clang-tidy finds fault.
function(varlake_flatbuffers layer name)
  set(schema ${PROJECT_SOURCE_DIR}/src/${layer}/${name}.fbs)
  set(scratch ${PROJECT_BINARY_DIR}/flatc)
  set(header ${name}_generated.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${schema})
  get_target_property(flatc flatbuffers::flatc LOCATION)
  execute_process(COMMAND ${flatc} --cpp --scoped-enums -o ${scratch} ${schema}
    COMMAND_ERROR_IS_FATAL ANY)
  file(READ ${scratch}/${header} code)
  file(WRITE ${scratch}/${header} "#pragma GCC system_header\n${code}")
  file(COPY_FILE ${scratch}/${header} ${PROJECT_BINARY_DIR}/layers/${layer}/${header}
    ONLY_IF_DIFFERENT)
endfunction()
