# The extension module of the Python package, which pip builds through pyproject.toml.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(gplvm_python NB_SUPPRESS_WARNINGS model.cpp module.cpp ops.cpp pca.cpp
  regression.cpp tables.cpp)
target_link_libraries(gplvm_python PRIVATE gplvm::gplvm fmt::fmt OpenMP::OpenMP_CXX)
set_target_properties(gplvm_python PROPERTIES
  OUTPUT_NAME _core INSTALL_RPATH "$ORIGIN/${CMAKE_INSTALL_LIBDIR}")
