find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(fmt REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(Highway REQUIRED IMPORTED_TARGET libhwy)
# OpenBLAS's OpenMP build shares our threads; its default build would start a rival pool.
find_library(GPLVM_LAPACK NAMES openblas lapack PATH_SUFFIXES openblas-openmp REQUIRED)
find_path(GPLVM_LAPACK_INCLUDE lapack.h PATH_SUFFIXES openblas REQUIRED)

# Tests link these objects to reach the internals; users get only the shared library.
add_library(gplvm_core OBJECT
  by_name.cpp context.cpp fit.cpp model/device_choice.cpp
  c_api/boundary.cpp c_api/context.cpp c_api/model.cpp c_api/ops.cpp
  cpu/backend.cpp cpu/features.cpp cpu/multiply.cpp cpu/pairs.cpp cpu/sparse.cpp
  cpu/host_memory.cpp
  model/bound.cpp model/closed_form_bound.cpp model/complete_bound.cpp model/data_survey.cpp
  model/decoder.cpp model/inducing_posterior.cpp model/latent_step.cpp model/masked_bound.cpp
  model/model.cpp model/observations.cpp model/parameters.cpp model/pca.cpp model/predict.cpp
  model/prior.cpp model/sampled_bound.cpp model/transform.cpp
  model/candidates.cpp model/embedding_terms.cpp model/encoder.cpp model/function_values.cpp
  model/latent_reader.cpp model/latent_search.cpp
  model/likelihood.cpp model/offsets.cpp model/point_sample.cpp
  model/side_information.cpp model/tile_values.cpp model/time_prior.cpp train/footprint.cpp train/rates.cpp
  model/row_sample.cpp model/row_stream.cpp model/shard.cpp
  ops/entries.cpp ops/packed.cpp ops/rbf_psi.cpp ops/statistics.cpp ops/weighted_ops.cpp
  ops/weighted_statistics.cpp ops/row_psi2.cpp ops/affine_statistics.cpp ops/peak.cpp ops/room.cpp
  ops/kernel.cpp ops/kernel_form.cpp ops/point_composed.cpp ops/point_kernel.cpp ops/point_rbf.cpp
  train/checkpoint.cpp train/choices.cpp train/collapsed.cpp train/fingerprint.cpp train/lbfgs.cpp
  train/monitor.cpp train/pilot.cpp train/plan.cpp train/problem.cpp train/start.cpp train/svi.cpp
  train/svi_schedule.cpp)
file(GLOB catalogues CONFIGURE_DEPENDS cpu/formulas/*.cpp)
file(GLOB relatives CONFIGURE_DEPENDS relatives/*.cpp)
target_sources(gplvm_core PRIVATE ${catalogues} ${relatives} cpu/factorize.cpp ops/eigenpairs.cpp)
# Formulas that return vectors are always inlined, so no calling convention applies to them. Tests
# of arrays that are left out must leave the loops: a masked load from a null address is very slow.
set_source_files_properties(${catalogues} PROPERTIES
  COMPILE_OPTIONS "-Wno-psabi;$<$<CXX_COMPILER_ID:GNU>:--param=max-unswitch-insns=400>")
# Each quadrature node is one long chain of dependent steps. GCC interleaves them only when asked.
set_property(SOURCE cpu/formulas/likelihoods.cpp APPEND PROPERTY
  COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-fschedule-insns>")
target_include_directories(gplvm_core PUBLIC ${PROJECT_SOURCE_DIR}/include . PRIVATE ${GPLVM_LAPACK_INCLUDE})
target_link_libraries(gplvm_core
  PUBLIC fmt::fmt PkgConfig::Highway
  PRIVATE OpenMP::OpenMP_CXX ZLIB::ZLIB ${GPLVM_LAPACK} ${CMAKE_DL_LIBS})
# The kernels need vector sizes that are known when compiling, and gain nothing from the targets
# between the baseline, AVX2 and AVX-512.
target_compile_definitions(gplvm_core PRIVATE
  "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_NEON|HWY_EMU128|HWY_SCALAR))")
target_compile_options(gplvm_core PRIVATE -fno-math-errno -fno-trapping-math -ffp-contract=fast)
# Otherwise the speed of the hot loops varies by a sixth with where the linker puts them.
set_source_files_properties(cpu/features.cpp cpu/multiply.cpp cpu/pairs.cpp PROPERTIES
  COMPILE_OPTIONS "-falign-functions=64;-falign-loops=64")

add_library(gplvm SHARED)
add_library(gplvm::gplvm ALIAS gplvm)
target_link_libraries(gplvm PRIVATE gplvm_core)
target_link_options(gplvm PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
target_include_directories(gplvm INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(gplvm PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

add_subdirectory(io)
add_subdirectory(cli)
if(GPLVM_PYTHON_MODULE)
  add_subdirectory(python)
endif()
