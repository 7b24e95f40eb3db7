#include "model/decoder.hpp"

#include "formulas/catalogues/latents.hpp"
#include "ops/packed.hpp"

namespace gplvm {

Decoder::Decoder(Backend& backend, const Model& model)
    : backend_(backend),
      globals_(to_device(backend, flatten_globals(model))),
      mean_(to_device(backend, model.inducing_mean.view())),
      basis_(to_device(backend, model.basis.view())),
      spectrum_(to_device(backend, model.spectrum.view())),
      covariances_(to_device(backend, model.covariances.view())),
      covariance_of_(to_device(backend, model.covariance_of)),
      prior_(backend, layout_of(model), model.jitter),
      terms_(backend, set_prior().kernel().inducing, prior_.whitener()),
      coefficients_(terms_, mean_,
                    [this](Index first, View out) { write_covariances(first, out); }) {}

const Prior& Decoder::set_prior() {
  prior_.set(globals_.data);
  return prior_;
}

void Decoder::sum_covariances(View out) const {
  const ConstView beta(prior_.beta(), 1, mean_.rows);
  if (covariances_.rows == 0) {
    const Scratch total(backend_, 1, out.rows);
    const Scratch scaled(backend_, out.rows, out.rows);
    const ConstView spectra(spectrum_.data, beta.cols, out.rows,
                            spectrum_.rows == 1 ? 0 : out.rows);
    backend_.apply(beta.cols, out.rows,
                   SumOverColumns{{}, spectra, nullptr, beta.data, total.data});
    backend_.apply(out.rows, out.rows, ScaleRows{basis_, total.data, scaled});
    return backend_.multiply(
        {transposed(basis_), scaled, out, Write::replace, Shortcut::lower_result});
  }
  const Scratch total(backend_, 1, covariances_.cols);
  backend_.apply(beta.cols, total.cols,
                 SumOverColumns{{}, covariances_, covariance_of_.data, beta.data, total.data});
  backend_.apply(out.rows, out.rows, Unpack{total, out});
}

void Decoder::write_covariances(Index first, View out) const {
  if (covariances_.rows > 0) {
    return backend_.apply(out.rows, out.cols,
                          GatherRows{covariances_, covariance_of_.data + first, out});
  }
  const bool shared = spectrum_.rows == 1;
  const View distinct = out.row_range(0, shared ? 1 : out.rows);
  backend_.apply(distinct.rows, out.cols,
                 PackDiagonals{terms_.pairs(),
                               spectrum_.row_range(shared ? 0 : first, distinct.rows), distinct});
  transform_packed(backend_, transposed(basis_), Shortcut::none, Packing::values, distinct,
                   distinct);
  if (shared)
    backend_.copy(View(out.data, out.rows - 1, out.cols, 0), out.row_range(1, out.rows - 1));
}

}  // namespace gplvm
