# A project of its own: cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=INSTALL_PREFIX
cmake_minimum_required(VERSION 3.25)
project(VarlakeExamples LANGUAGES CXX)

if(NOT TARGET Varlake::varlake)
  find_package(Varlake 0.1 REQUIRED)
  enable_language(C)
  add_executable(upsert_and_scan_c upsert_and_scan.c)
  target_link_libraries(upsert_and_scan_c PRIVATE Varlake::varlake)
endif()

add_executable(upsert_and_scan upsert_and_scan.cc)
target_link_libraries(upsert_and_scan PRIVATE Varlake::varlake)
