#include "tables.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "gplvm/by_name.hpp"
#include "gplvm/io.hpp"

namespace gplvm::bench {
namespace {

/// The fit options that are settings too, with their defaults.
const std::map<std::string, std::string> kChoices{{"covariance", "auto"},
                                                  {"kernel", "rbf"},
                                                  {"latent", "bayesian"},
                                                  {"likelihood", "gaussian"},
                                                  {"noise_per_column", "false"}};

void draw_for(Likelihood likelihood, Matrix& y, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  for (double& value : y.values) {
    if (likelihood == Likelihood::bernoulli) value = value > 0 ? 1 : 0;
    if (likelihood == Likelihood::poisson || likelihood == Likelihood::negative_binomial)
      value = std::poisson_distribution<int>(std::exp(value))(random);
  }
}

SparseMatrix observed_entries(const Matrix& y) {
  SparseMatrix sparse{.cols = y.cols};
  for (Index n = 0; n < y.rows; ++n) {
    for (Index d = 0; d < y.cols; ++d) {
      if (std::isnan(y(n, d))) continue;
      sparse.columns.push_back(static_cast<std::int32_t>(d));
      sparse.values.push_back(y(n, d));
    }
    sparse.row_starts.push_back(std::ssize(sparse.columns));
  }
  return sparse;
}

}  // namespace

Matrix generate_data(Index n, Index d, std::uint64_t seed, Matrix* repeat) {
  std::mt19937_64 random(seed);
  std::normal_distribution<double> normal;
  Matrix waves(d, 4);
  for (double& value : waves.values) value = 0.7 * normal(random);
  Matrix y(n, d);
  if (repeat) *repeat = y;
  for (Index i = 0; i < n; ++i) {
    const double x[] = {normal(random), normal(random), normal(random), 1};
    for (Index j = 0; j < d; ++j) {
      double phase = 0;
      for (Index k = 0; k < waves.cols; ++k) phase += waves(j, k) * x[k];
      y(i, j) = std::sin(phase) + 0.1 * normal(random);
      if (repeat) (*repeat)(i, j) = std::sin(phase) + 0.1 * normal(random);
    }
  }
  return y;
}

Matrix read_data(const std::string& path) {
  const Table table = read_table(path);
  Matrix y(table.rows(), table.cols());
  const auto copy = [&](const auto& view) {
    for (Index i = 0; i < y.rows; ++i) std::copy_n(view.row(i), y.cols, y.view().row(i));
  };
  std::visit(copy, table.dense());
  return y;
}

void hide_entries(Matrix& y, double share, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::bernoulli_distribution hide(share);
  for (double& value : y.values) {
    if (hide(random)) value = std::numeric_limits<double>::quiet_NaN();
  }
}

OwnedData long_data(const Settings& settings) {
  const Index rows = settings.count("n");
  const Matrix distinct =
      generate_data(std::min<Index>(rows, 100'003), settings.count("d"), settings.seed());
  const auto y = std::make_shared<std::vector<float>>();
  const auto size = static_cast<std::size_t>(rows * distinct.cols);
  y->reserve(size);
  while (y->size() < size) {
    y->insert(y->end(), distinct.values.data(),
              distinct.values.data() + std::min(distinct.values.size(), size - y->size()));
  }
  return {MatrixView<const float>(y->data(), rows, distinct.cols), y};
}

OwnedData chosen_data(const Settings& settings) {
  const std::string& path = settings.text("data");
  const double missing = settings.fraction("missing");
  if (settings.count("long", 0) > 0) {
    if (missing > 0 || !path.empty()) throw InvalidArgument("long is for complete, generated data");
    return long_data(settings);
  }
  const auto y = std::make_shared<Matrix>(
      path.empty() ? generate_data(settings.count("n"), settings.count("d"), settings.seed())
                   : read_data(path));
  if (path.empty()) draw_for(options_from(settings).likelihood, *y, settings.seed() + 2);
  hide_entries(*y, missing, settings.seed() + 1);
  dump(settings, "in.y", *y);
  if (settings.count("sparse", 0) == 0) return {y->view(), y};
  const auto sparse = std::make_shared<const SparseMatrix>(observed_entries(*y));
  return {sparse->view(), sparse};
}

Settings model_defaults(std::map<std::string, std::string> own) {
  own.insert({{"n", "1000"}, {"d", "12"}, {"m", "50"}, {"q", "10"}});
  own.insert({{"data", ""}, {"long", "0"}, {"missing", "0"}, {"sparse", "0"}});
  own.insert(kChoices.begin(), kChoices.end());
  return {std::move(own)};
}

FitOptions options_from(const Settings& settings) {
  FitOptions options{.latent_dim = settings.count("q"),
                     .inducing = settings.count("m"),
                     .device = settings.device(),
                     .threads = settings.threads(),
                     .seed = settings.seed()};
  for (const auto& [name, value] : settings.values) {
    if (kChoices.contains(name)) set_option(options, name, value);
  }
  return options;
}

}  // namespace gplvm::bench
