# Machine code for Turing, Ampere and Hopper, and PTX for whatever is newer.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
endif()
enable_language(CUDA)
# CMake before 3.25.2 does not know that nvcc has C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
find_package(CUDAToolkit 12 REQUIRED)

file(GLOB catalogues CONFIGURE_DEPENDS formulas_*.cu)
add_library(gplvm_cuda MODULE ${catalogues}
  backend.cpp features.cu linear_algebra.cu pair_sums.cu pair_sums_vjp.cu
  sparse.cu thrust_setup.cu)
target_include_directories(gplvm_cuda PRIVATE
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(gplvm_cuda PRIVATE CUDA::cudart_static CUDA::cublas CUDA::cusolver)
target_compile_options(gplvm_cuda PRIVATE
  "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-Xcompiler=-fvisibility=hidden>")
if(GPLVM_WERROR)
  target_compile_options(gplvm_cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>")
endif()
