find_package(benchmark REQUIRED)

add_executable(gplvm_bench main.cpp ops.cpp training.cpp)
target_link_libraries(gplvm_bench PRIVATE gplvm::gplvm benchmark::benchmark ${CMAKE_DL_LIBS})
# Only the library's code is timed, so the driver is built for a quick compile.
target_compile_options(gplvm_bench PRIVATE -O1)
