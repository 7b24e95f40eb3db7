#pragma once

#include <nanobind/nanobind.h>

namespace gplvm::python {

namespace nb = nanobind;

void bind_model(nb::module_& module);
void bind_operations(nb::module_& module);
void bind_tables(nb::module_& module);
void bind_pca(nb::module_& module);
void bind_regression(nb::module_& module);

}  // namespace gplvm::python
