# A project of its own: cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=INSTALL_PREFIX
cmake_minimum_required(VERSION 3.25)
project(VarlakeExamples LANGUAGES CXX)

if(NOT TARGET Varlake::varlake)
  find_package(Varlake 0.1 REQUIRED)
endif()

add_executable(upsert_and_scan upsert_and_scan.cc)
target_link_libraries(upsert_and_scan PRIVATE Varlake::varlake)
