find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

# A library of its own, so that tests can show it a disagreement without a faulty GPU.
add_library(gplvm_device_check STATIC device_check.cpp)
target_include_directories(gplvm_device_check PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(gplvm_device_check PUBLIC gplvm::gplvm fmt::fmt)

add_executable(gplvm_cli
  bench.cpp facts.cpp workloads.cpp
  decode.cpp demo.cpp doctor.cpp fit.cpp impute.cpp input.cpp job.cpp main.cpp output.cpp
  predict.cpp progress.cpp resources.cpp score.cpp summary.cpp transform.cpp)
target_sources(gplvm_cli PRIVATE pca.cpp regress.cpp relatives.cpp)
set_target_properties(gplvm_cli PROPERTIES OUTPUT_NAME gplvm)
target_compile_definitions(gplvm_cli PRIVATE GPLVM_CLI_VERSION="${PROJECT_VERSION}")
target_link_libraries(gplvm_cli PRIVATE gplvm_device_check CLI11::CLI11 nlohmann_json::nlohmann_json)

# Only the program links MPI. The library sees a function that sums.
if(NOT SKBUILD)
  find_package(MPI QUIET COMPONENTS C)
endif()
option(GPLVM_MPI "Let gplvm fit run under mpirun" ${MPI_C_FOUND})
if(GPLVM_MPI)
  find_package(MPI REQUIRED COMPONENTS C)
  target_sources(gplvm_cli PRIVATE job_mpi.cpp)
  target_compile_definitions(gplvm_cli PRIVATE GPLVM_MPI OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_libraries(gplvm_cli PRIVATE MPI::MPI_C)
endif()
