# The CPU harness for CUDA code; see docs/cuda-harness.md.
include(CheckCXXSourceRuns)
find_package(Boost REQUIRED COMPONENTS context)
find_library(GPLVM_HARNESS_BLAS openblas REQUIRED)
find_library(GPLVM_HARNESS_LAPACKE lapacke REQUIRED)

# The harness itself is not instrumented: that would slow every switch between lanes.
add_library(gplvm_harness STATIC
  block.cpp cublas.cpp cusolver.cpp launch.cpp memory.cpp runtime.cpp stream.cpp)
target_include_directories(gplvm_harness BEFORE PUBLIC include)
target_link_libraries(gplvm_harness PRIVATE
  Boost::context ${GPLVM_HARNESS_LAPACKE} ${GPLVM_HARNESS_BLAS})

# A misaligned double2 faults on a GPU, and `bounds` sees overruns between a struct's arrays.
set(sanitizers -fsanitize=address,alignment,bounds -fno-sanitize-recover=all)
target_compile_options(gplvm_harness
  PRIVATE -O3 -g1
  INTERFACE ${sanitizers} -O2 -g1 -Wno-unknown-pragmas)
target_link_options(gplvm_harness INTERFACE ${sanitizers})

# Without this flag every fma is a library call.
check_cxx_source_runs("int main() { return !__builtin_cpu_supports(\"fma\"); }" GPLVM_HOST_HAS_FMA)
if(GPLVM_HOST_HAS_FMA)
  target_compile_options(gplvm_harness PUBLIC -mfma)
endif()

file(GLOB cuda_sources CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/cuda/*.cu ${PROJECT_SOURCE_DIR}/cuda/*.cpp)
list(FILTER cuda_sources EXCLUDE REGEX "/thrust_setup\\.cu$")
set_source_files_properties(${cuda_sources} PROPERTIES LANGUAGE CXX)

add_library(gplvm_cuda_emulated MODULE ${cuda_sources} thrust_setup.cpp)
target_include_directories(gplvm_cuda_emulated PRIVATE
  include ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(gplvm_cuda_emulated PRIVATE gplvm_harness)
# The module holds a signal handler, so it must stay loaded.
target_link_options(gplvm_cuda_emulated PRIVATE LINKER:-z,nodelete)
set_target_properties(gplvm_cuda_emulated PROPERTIES
  OUTPUT_NAME gplvm_cuda
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/emulated)

add_executable(gplvm_harness_test kernel_test.cpp runtime_test.cpp)
target_link_libraries(gplvm_harness_test PRIVATE gplvm_harness GTest::gtest_main)
gtest_discover_tests(gplvm_harness_test TEST_PREFIX harness. DISCOVERY_MODE PRE_TEST)
