# A project of its own, because libFuzzer needs Clang and only the file code. run.sh builds it.
cmake_minimum_required(VERSION 3.22)
project(gplvm_fuzz LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
add_compile_options(-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS ${sanitizers})
add_link_options(${sanitizers})

get_filename_component(root ${PROJECT_SOURCE_DIR}/../.. ABSOLUTE)
include_directories(${root}/include ${root}/src ${root}/tests)
# What Model::validate needs.
set(sources cpu/host_memory.cpp model/data_survey.cpp model/likelihood.cpp model/model.cpp
  model/parameters.cpp model/shard.cpp ops/kernel.cpp ops/kernel_form.cpp)
list(TRANSFORM sources PREPEND ${root}/src/)
add_library(gplvm_core STATIC ${sources})
find_package(OpenMP REQUIRED COMPONENTS CXX)
target_link_libraries(gplvm_core PUBLIC OpenMP::OpenMP_CXX)
add_subdirectory(${root}/src/io io)

foreach(name tables models)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE gplvm_core)
endforeach()
