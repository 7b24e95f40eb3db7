find_package(GTest REQUIRED)
include(GoogleTest)

add_subdirectory(harness)
add_subdirectory(io)
add_subdirectory(cli)
add_subdirectory(c_api)

# These suites run unchanged on every device. support/main.cpp lists what selects one.
file(GLOB suite_sources CONFIGURE_DEPENDS support/*.cpp reference/*.cpp ops/*.cpp model/*.cpp)
add_library(gplvm_suites OBJECT ${suite_sources})
target_include_directories(gplvm_suites PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(gplvm_suites PUBLIC gplvm_core GTest::gmock)
# Test bodies take longer to optimise than to run, and long double loops gain little above -O1.
target_compile_options(gplvm_suites PRIVATE -O1)
get_filename_component(shared_dir ${PROJECT_SOURCE_DIR}/../shared ABSOLUTE)
set_source_files_properties(support/environment.cpp PROPERTIES
  COMPILE_DEFINITIONS GPLVM_DEFAULT_SHARED_DIR="${shared_dir}")

add_executable(gplvm_tests)
target_link_libraries(gplvm_tests PRIVATE gplvm_suites gplvm_core)

# The emulated CUDA module is built with AddressSanitizer, whose runtime has to be loaded first.
add_executable(gplvm_tests_emulated)
target_link_libraries(gplvm_tests_emulated PRIVATE gplvm_suites gplvm_core)
target_link_options(gplvm_tests_emulated PRIVATE -fsanitize=address)
add_dependencies(gplvm_tests_emulated gplvm_cuda_emulated)

function(add_suite_run name environment)
  add_test(NAME ${name} COMMAND ${ARGN} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77)
endfunction()

add_suite_run(cpu GPLVM_TEST_DEVICE=cpu gplvm_tests)
foreach(target AVX2 baseline)
  add_suite_run(cpu.${target} GPLVM_TEST_DEVICE=cpu gplvm_tests --lower-simd=${target})
endforeach()
# These runs use every core, and OpenMP's barriers crawl when cores are oversubscribed.
set_tests_properties(cpu cpu.AVX2 cpu.baseline PROPERTIES RUN_SERIAL ON)

add_suite_run(cuda GPLVM_TEST_DEVICE=cuda gplvm_tests --skip-without-gpu)

set(shards 4)
foreach(shard RANGE 1 ${shards})
  math(EXPR index "${shard} - 1")
  set(environment GPLVM_TEST_DEVICE=cuda LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/emulated
    GTEST_TOTAL_SHARDS=${shards} GTEST_SHARD_INDEX=${index} OMP_NUM_THREADS=1
    OPENBLAS_NUM_THREADS=1)
  add_suite_run(emulated.${shard} "${environment}" gplvm_tests_emulated)
endforeach()
