cmake_minimum_required(VERSION 3.22)
project(gplvm_cuda_example LANGUAGES CXX CUDA)

find_package(gplvm 0.1 REQUIRED)
# CMake before 3.25.2 does not know that nvcc has C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
list(APPEND CMAKE_CUDA_COMPILE_FEATURES cuda_std_20)

add_executable(psi psi.cu)
target_link_libraries(psi PRIVATE gplvm::gplvm)
