// Small problems for any combination of the model's choices.
#pragma once

#include <cmath>
#include <ostream>
#include <string>

#include "gplvm/fit.hpp"
#include "support/environment.hpp"
#include "support/generated_data.hpp"
#include "support/holes.hpp"

namespace gplvm::testing {

enum class Holes { none, dense, sparse };

struct Variant {
  Latent latent = Latent::bayesian;
  Likelihood likelihood = Likelihood::gaussian;
  std::string kernel = "rbf";
  Holes holes = Holes::none;
  /// Any of: prior, time, covariate, uncertain, regression, offset, exposure, effects, windows,
  /// noises.
  std::string extras = {};

  bool has(std::string_view extra) const { return extras.find(extra) != std::string::npos; }
  friend std::ostream& operator<<(std::ostream& out, const Variant& v) {
    return out << to_string(v.latent) << ", " << to_string(v.likelihood) << ", " << v.kernel
               << ", holes " << static_cast<int>(v.holes) << ", " << v.extras;
  }
};

/// A draw of y, given f.
inline double draw_value(Likelihood likelihood, double f, Random& random) {
  if (likelihood == Likelihood::bernoulli) return random.uniform() < 1 / (1 + std::exp(-6 * f));
  if (likelihood == Likelihood::gaussian || likelihood == Likelihood::student_t) return f;
  double count = 0;
  for (double left = std::exp(1.5 + f); (left += std::log(1 - random.uniform())) > 0;) ++count;
  return count;
}

struct VariantProblem {
  explicit VariantProblem(const Variant& chosen, Index rows = 12, Index columns = 4)
      : variant(chosen), generated(generate_data({.rows = rows, .columns = columns})) {
    Random random(5);
    whole = generated.y;
    // A column of nearly constant bits would say nothing of the latents.
    for (Index d = 0; variant.likelihood == Likelihood::bernoulli && d < columns; ++d) {
      double mean = 0;
      for (Index n = 0; n < rows; ++n) mean += whole(n, d) / static_cast<double>(rows);
      for (Index n = 0; n < rows; ++n) whole(n, d) -= mean;
    }
    for (double& value : whole.values) value = draw_value(variant.likelihood, value, random);
    y = variant.holes == Holes::none ? whole : with_holes(whole, 0.25);
    sparse = to_sparse(y);
    small = random.normal(rows, 2);
    positive = small;
    for (double& value : small.values) value *= 0.3;
    for (double& value : positive.values) value = std::exp(0.3 * value);
    faint = Matrix(rows, 2, 0.02);
    for (Index n = 0; n < rows; ++n) {
      sequence.push_back(std::floor(3 * static_cast<double>(n) / static_cast<double>(rows)));
      time.push_back(static_cast<double>(n) + 0.3 * random.uniform());
    }
    options = {.latent_dim = variant.has("regression") ? 0 : 2,
               .inducing = 5,
               .latent = variant.latent,
               .kernel = variant.kernel,
               .likelihood = variant.likelihood,
               .windows = variant.has("windows"),
               .row_offsets = variant.has("effects"),
               .encoder_width = 3,
               .noise_per_column = variant.has("noises"),
               .max_steps = 8,
               .device = test_device()};
  }

  Data data() const {
    Data data = variant.holes == Holes::sparse ? Data(sparse.view()) : Data(y.view());
    RowFacts& facts = data.rows;
    const Index covariates = variant.has("regression") ? 2 : 1;
    if (variant.has("prior")) facts = {small.view(), positive.view()};
    if (variant.has("covariate") || variant.has("regression"))
      facts.covariates = generated.latents.view().col_range(0, covariates);
    if (variant.has("uncertain")) facts.covariate_variance = faint.view().col_range(0, covariates);
    if (variant.has("offset")) facts.offset = std::span(small.values).first(y.rows);
    if (variant.has("exposure")) facts.exposure = std::span(positive.values).first(y.rows);
    if (variant.has("time"))
      std::tie(facts.time, facts.sequence) = std::pair(std::span(time), std::span(sequence));
    return data;
  }

  Variant variant;
  GeneratedData generated;
  Matrix whole;  ///< Without the holes.
  Matrix y;
  SparseMatrix sparse;
  Matrix small, positive, faint;
  std::vector<double> time;
  std::vector<double> sequence;
  FitOptions options;
};

}  // namespace gplvm::testing
