# Installs the library, its headers, the CLI and the files that find_package(gplvm) reads.
include(CMakePackageConfigHelpers)

install(TARGETS gplvm EXPORT gplvm-targets)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/gplvm TYPE INCLUDE)
# The CUDA module is opened at run time and not exported, so users need no CUDA toolkit.
if(TARGET gplvm_cuda)
  install(TARGETS gplvm_cuda LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
if(TARGET gplvm_cli)
  install(TARGETS gplvm_cli)
endif()

# Every dependency is private to the shared library, so the exported target is the whole config.
target_compile_features(gplvm INTERFACE cxx_std_20)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/gplvm)
install(EXPORT gplvm-targets NAMESPACE gplvm:: FILE gplvm-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/gplvm-config-version.cmake
                                 COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/gplvm-config-version.cmake DESTINATION ${package_dir})

if(GPLVM_TESTS)
  add_test(NAME install
           COMMAND ${CMAKE_COMMAND} -DBUILD_DIR=${PROJECT_BINARY_DIR} -DGENERATOR=${CMAKE_GENERATOR}
                   -DCOMPILER=${CMAKE_CXX_COMPILER} -P ${CMAKE_CURRENT_LIST_DIR}/check_install.cmake)
endif()
