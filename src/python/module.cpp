// gplvm._core: errors and contexts. gplvm/_core.pyi describes the module.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <omp.h>

#include <cstdint>

#include "bindings.hpp"
#include "gplvm/context.hpp"

NB_MODULE(_core, module) {
  using namespace gplvm;
  using namespace gplvm::python;
  using namespace nb::literals;

  // Threads that outlive the interpreter, such as PyTorch's, keep their contexts to the end.
  nb::set_leak_warnings(false);
  module.attr("version") = GPLVM_VERSION;

  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const InvalidArgument& error) {
      PyErr_SetString(PyExc_ValueError, error.what());
    }
  });
  const nb::exception<FileError> file_error(module, "FileError", PyExc_OSError);
  const nb::exception<DeviceError> device_error(module, "DeviceError", PyExc_RuntimeError);
  const nb::exception<NumericalError> numerical_error(module, "NumericalError",
                                                      PyExc_ArithmeticError);

  nb::class_<Context>(module, "Context")
      .def(
          "__init__",
          [](Context* self, std::string_view device, int threads,
             std::optional<std::uintptr_t> stream) {
            ContextOptions options{.threads = threads};
            if (stream) options.stream = reinterpret_cast<CUstream_st*>(*stream);
            new (self) Context(Device::parse(device), options);
          },
          "device"_a, "threads"_a, "stream"_a = nb::none());
  module.def(
      "cuda_devices", [] { return find_cuda_devices().devices; },
      "One description per usable GPU, in index order.");

  // The child of a fork would wait for ever for OpenMP's threads, unless they were ended before it.
  nb::module_::import_("os").attr("register_at_fork")(
      "before"_a = nb::cpp_function([] { omp_pause_resource_all(omp_pause_soft); }));

  bind_model(module);
  bind_pca(module);
  bind_regression(module);
  bind_operations(module);
  bind_tables(module);
}
