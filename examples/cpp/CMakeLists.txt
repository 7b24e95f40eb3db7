cmake_minimum_required(VERSION 3.22)
project(gplvm_example LANGUAGES CXX)

find_package(gplvm 0.1 REQUIRED)
add_executable(fit fit.cpp)
target_link_libraries(fit PRIVATE gplvm::gplvm)
