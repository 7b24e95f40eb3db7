add_executable(gplvm_cli_tests
  blocks_test.cpp bench_test.cpp choices_test.cpp
  doctor_test.cpp fit_test.cpp holes_test.cpp resume_test.cpp
  transform_test.cpp triples_test.cpp)
target_sources(gplvm_cli_tests PRIVATE relatives_test.cpp)
target_link_libraries(gplvm_cli_tests PRIVATE gplvm_file_test gplvm_device_check)
find_package(nlohmann_json REQUIRED)
target_link_libraries(gplvm_cli_tests PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(gplvm_cli_tests PRIVATE GPLVM_PROGRAM="$<TARGET_FILE:gplvm_cli>"
  GPLVM_MPIRUN="$<$<BOOL:${GPLVM_MPI}>:${MPIEXEC_EXECUTABLE}>")
add_dependencies(gplvm_cli_tests gplvm_cli)
add_test(NAME cli COMMAND gplvm_cli_tests --gtest_brief=1)
# The problems are tiny, and OpenMP's barriers crawl when other tests have the cores.
set_tests_properties(cli PROPERTIES ENVIRONMENT "OMP_NUM_THREADS=1;OPENBLAS_NUM_THREADS=1")
