#include "model/encoder.hpp"

#include <algorithm>

namespace gplvm {
namespace {

template <class Value>
void set_each(View matrix, Value value) {
  for (Index i = 0; i < matrix.rows; ++i) std::generate_n(matrix.row(i), matrix.cols, value);
}

}  // namespace

std::vector<double> starting_encoder(const EncoderLayout& layout, const Matrix& directions,
                                     double variance, std::mt19937_64& random) {
  std::vector<double> flat(layout.size());
  const EncoderWeights<double> weights = layout.split(flat.data());
  std::normal_distribution<double> normal;
  const auto randomise = [&](View matrix, Index inputs) {
    set_each(matrix, [&] { return normal(random) / std::sqrt(inputs); });
  };
  randomise(weights.from_values.col_range(0, layout.width), layout.columns);
  randomise(weights.hidden, layout.width);
  for (Index q = 0; q < layout.dims; ++q) {
    for (Index d = 0; d < layout.columns; ++d)
      weights.from_values(d, layout.width + q) = directions(d, q);
    weights.output_bias[layout.dims + packed_index(q, q)] = std::log(variance) / 2;
  }
  return flat;
}

// Adam moves every weight about equally, so a unit with many inputs would move in proportion.
void write_encoder_rates(const EncoderLayout& layout, double* rates) {
  constexpr double kBiasRate = 0.2;
  std::fill_n(rates, layout.size(), kBiasRate);
  const EncoderWeights<double> weights = layout.split(rates);
  const auto set = [&](View matrix, Index inputs) {
    set_each(matrix, [&] { return std::min(kBiasRate, 4 / static_cast<double>(inputs)); });
  };
  set(weights.from_values, layout.columns);
  set(weights.from_values.col_range(layout.width, layout.dims), 8 * layout.columns);
  set(weights.from_presence, 4 * layout.columns);
  set(weights.hidden, layout.width);
  set(weights.output, 4 * layout.width);
}

EncoderPass::EncoderPass(const EncoderLayout& layout, const double* weights, const Tile& tile)
    : backend_(tile.entries.backend()),
      layout_(layout),
      weights_(layout.split(weights)),
      tile_(tile),
      values_(tile),
      first_(backend_, layout.width + layout.dims, tile.entries.rows()),
      second_(backend_, layout.width, first_.cols),
      outputs_(backend_, layout.outputs(), first_.cols) {
  const View first = first_.row_range(0, layout.width);
  tile.entries.to_rows(weights_.from_values, values_.view, first_);
  if (layout.reads_holes)
    tile.entries.to_rows(weights_.from_presence, tile.observed, first, Write::add);
  backend_.apply(first.rows, first.cols, Activate{weights_.first_bias, first});
  backend_.multiply({weights_.hidden, first, second_});
  backend_.apply(second_.rows, second_.cols, Activate{weights_.second_bias, second_});
  backend_.multiply({weights_.output, second_, outputs_});
  backend_.apply(layout.dims, first.cols,
                 Combine{1, outputs_, 1, first_.row_range(layout.width, layout.dims), outputs_});
}

void EncoderPass::write_latents(const LatentPrior& prior, RowSet rows, View mean,
                                View factor) const {
  backend_.apply(
      layout_.dims, rows.count,
      LatentsOfOutputs{outputs_, weights_.output_bias, prior, rows, layout_.dims, mean, factor});
}

void EncoderPass::backward(View d_outputs, double* d_weights) const {
  const EncoderWeights<double> out = layout_.split(d_weights);
  const Index count = d_outputs.cols;
  const Index width = layout_.width;
  const RowArray d_second(backend_, width, count);
  const RowArray d_first(backend_, first_.rows, count);
  backend_.apply(d_outputs.rows, count, ActivateVjp{{}, {}, d_outputs, out.output_bias});
  backend_.multiply({d_outputs, transposed(second_), out.output, Write::add});
  backend_.multiply({transposed(weights_.output), d_outputs, d_second});
  backend_.apply(width, count, ActivateVjp{{}, second_, d_second, out.second_bias});
  backend_.multiply({d_second, transposed(first_.row_range(0, width)), out.hidden, Write::add});
  backend_.multiply({transposed(weights_.hidden), d_second, d_first.row_range(0, width)});
  backend_.apply(width, count, ActivateVjp{{}, first_, d_first, out.first_bias});
  backend_.copy(d_outputs, d_first.row_range(width, layout_.dims));
  tile_.entries.add_to_columns(d_first, values_.view, out.from_values);
  if (layout_.reads_holes)
    tile_.entries.add_to_columns(d_first.row_range(0, width), tile_.observed, out.from_presence);
}

}  // namespace gplvm
