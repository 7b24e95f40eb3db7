find_package(benchmark REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(Highway REQUIRED IMPORTED_TARGET libhwy)

add_executable(gplvm_bench main.cpp ops.cpp prediction.cpp tables.cpp training.cpp)
target_link_libraries(gplvm_bench PRIVATE gplvm::gplvm benchmark::benchmark PkgConfig::Highway
                                          ${CMAKE_DL_LIBS})
# Only the library's code is timed, so the driver is built for a quick compile.
target_compile_options(gplvm_bench PRIVATE -O1)
