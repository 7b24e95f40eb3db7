# Installs the programs and, except into a wheel, what other projects build against.
include(CMakePackageConfigHelpers)

install(TARGETS gplvm_cli)
# The CUDA module is opened at run time and not exported, so users need no CUDA toolkit.
if(TARGET gplvm_cuda)
  install(TARGETS gplvm_cuda LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()

if(SKBUILD)
  install(TARGETS gplvm_python LIBRARY DESTINATION .)
  # A wheel has no symbolic links, so the file takes the name that the loader asks for.
  get_target_property(soversion gplvm SOVERSION)
  set_target_properties(gplvm PROPERTIES VERSION ${soversion})
  install(TARGETS gplvm LIBRARY NAMELINK_SKIP)
  if(TARGET gplvm_cuda)
    # Where NVIDIA's Python packages, which PyTorch brings, keep cuBLAS and cuSOLVER.
    foreach(folder cu13 cublas cusolver)
      set_property(TARGET gplvm_cuda APPEND PROPERTY INSTALL_RPATH $ORIGIN/../../nvidia/${folder}/lib)
    endforeach()
  endif()
  return()
endif()

install(TARGETS gplvm EXPORT gplvm-targets)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/gplvm TYPE INCLUDE)

# Every dependency is private to the shared library, so the exported target is the whole config.
target_compile_features(gplvm INTERFACE cxx_std_20)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/gplvm)
install(EXPORT gplvm-targets NAMESPACE gplvm:: FILE gplvm-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/gplvm-config-version.cmake
                                 COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/gplvm-config-version.cmake DESTINATION ${package_dir})

# Its paths are relative, so that an installation can be moved.
file(RELATIVE_PATH libdir_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/gplvm.pc.in gplvm.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/gplvm.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(GPLVM_TESTS)
  add_test(NAME install
    COMMAND ${CMAKE_COMMAND} -DBUILD_DIR=${PROJECT_BINARY_DIR} -DGENERATOR=${CMAKE_GENERATOR}
            -DLIBDIR=${CMAKE_INSTALL_LIBDIR} -DCC=${CMAKE_C_COMPILER} -DCXX=${CMAKE_CXX_COMPILER}
            -DNVCC=$<$<BOOL:${GPLVM_CUDA}>:${CMAKE_CUDA_COMPILER}> -DNM=${CMAKE_NM}
            -P ${CMAKE_CURRENT_LIST_DIR}/check_install.cmake)
  # The examples are tiny, and OpenMP's barriers crawl when other tests have the cores.
  set_tests_properties(install PROPERTIES ENVIRONMENT OMP_NUM_THREADS=1)
endif()
