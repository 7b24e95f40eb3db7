add_library(gplvm_file_test INTERFACE)
target_include_directories(gplvm_file_test INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(gplvm_file_test INTERFACE gplvm::gplvm GTest::gtest_main)
get_filename_component(data_dir ${PROJECT_SOURCE_DIR}/../shared/data ABSOLUTE)
target_compile_definitions(gplvm_file_test INTERFACE GPLVM_DATA_DIR="${data_dir}")
# Test bodies take far longer to optimise than to run.
target_compile_options(gplvm_file_test INTERFACE -O0)

add_executable(gplvm_io_tests
  columns_test.cpp csv_test.cpp entries_test.cpp matrix_market_test.cpp model_file_test.cpp
  npy_test.cpp resaving_test.cpp write_test.cpp)
# libzip and zlib make the compressed and the faulty files.
find_package(ZLIB REQUIRED)
target_link_libraries(gplvm_io_tests PRIVATE gplvm_file_test ${GPLVM_ZIP_LIBRARY} ZLIB::ZLIB)
target_compile_definitions(gplvm_io_tests PRIVATE
  GPLVM_FIXTURE_DIR="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
add_test(NAME io COMMAND gplvm_io_tests --gtest_brief=1)

# Only for a format that has not been released: a released format's fixture never changes.
set(fixture_flags --latent-dim 2 --inducing 6 --steps 60 --device cpu --threads 1)
add_custom_target(regenerate_model_fixture
  COMMAND gplvm_cli fit waves.csv -o model_v1.npz ${fixture_flags}
  COMMAND gplvm_cli fit waves_holes.csv -o model_v1_holes.npz --covariance full ${fixture_flags}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/fixtures)

# tests/fuzz/run.sh links these with libFuzzer. Compiling them here keeps them in step with the code.
add_library(gplvm_fuzz_targets OBJECT ../fuzz/models.cpp ../fuzz/tables.cpp)
find_package(OpenMP REQUIRED COMPONENTS CXX)
target_link_libraries(gplvm_fuzz_targets PRIVATE gplvm_file_test gplvm_core OpenMP::OpenMP_CXX)
