// PCA and its relatives. Their fitted values pass as arrays, so Python can show and pickle them.
#include "gplvm/pca.hpp"

#include "conversions.hpp"
#include "gplvm/device_choice.hpp"

namespace gplvm::python {
namespace {

Pca to_pca(nb::handle fitted) {
  return {to_vector(fitted["mean"]), to_matrix(fitted["components"]),
          to_vector(fitted["variances"]), nb::cast<double>(fitted["total_variance"])};
}

nb::dict fit_linear(Context& context, const BorrowedData& data, Index count) {
  const Pca pca = without_gil([&] { return fit_pca(context, data.view, count); });
  nb::dict fitted;
  fitted["mean"] = to_numpy(pca.mean);
  fitted["components"] = to_numpy(pca.components);
  fitted["variances"] = to_numpy(pca.variances);
  fitted["total_variance"] = pca.total_variance;
  fitted["noise_variance"] = pca.noise_variance();
  fitted["loadings"] = to_numpy(pca.loadings());
  return fitted;
}

nb::dict fit_with_kernel(Context& context, const HostMatrix& data, Index count, nb::handle given) {
  const Kernel kernel = to_kernel(given);
  KernelPca pca =
      without_gil([&] { return fit_kernel_pca(context, view_of(data), count, kernel); });
  nb::dict fitted;
  fitted["scores"] = to_numpy(pca.scores());
  fitted["kernel"] = to_dict(pca.kernel);
  fitted["inputs"] = to_numpy(std::move(pca.inputs));
  fitted["eigenvalues"] = to_numpy(pca.eigenvalues);
  fitted["eigenvectors"] = to_numpy(pca.eigenvectors);
  fitted["mean_kernel"] = to_numpy(pca.mean_kernel);
  return fitted;
}

}  // namespace

void bind_pca(nb::module_& module) {
  module.def("device_for_pca", [](std::string_view asked, Index rows, Index columns, bool kernel) {
    return device_for_pca(Device::parse(asked), rows, columns, kernel).name();
  });
  module.def("fit_pca", &fit_linear);
  module.def("pca_transform", [](Context& context, nb::handle fitted, const BorrowedData& data) {
    const Pca pca = to_pca(fitted);
    return to_numpy(without_gil([&] { return transform(context, pca, data.view); }));
  });
  module.def("ppca_posterior", [](Context& context, nb::handle fitted, const BorrowedData& data) {
    const Pca pca = to_pca(fitted);
    PpcaPosterior rows = without_gil([&] { return ppca_posterior(context, pca, data.view); });
    return nb::make_tuple(to_numpy(std::move(rows.mean)), to_numpy(rows.variance),
                          to_numpy(rows.log_likelihood));
  });
  module.def("fit_kernel_pca", &fit_with_kernel);
  module.def(
      "kernel_pca_transform", [](Context& context, nb::handle fitted, const HostMatrix& data) {
        const KernelPca pca{to_kernel(fitted["kernel"]), to_matrix(fitted["inputs"]),
                            to_vector(fitted["eigenvalues"]), to_matrix(fitted["eigenvectors"]),
                            to_vector(fitted["mean_kernel"])};
        return to_numpy(without_gil([&] { return transform(context, pca, view_of(data)); }));
      });
}

}  // namespace gplvm::python
