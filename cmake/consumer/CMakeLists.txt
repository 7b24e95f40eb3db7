# A user's project, with no CUDA, built against an installed gplvm.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

find_package(gplvm 0.1 REQUIRED)
add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE gplvm::gplvm)
