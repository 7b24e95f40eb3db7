#include "support/problem.hpp"

#include <cmath>
#include <limits>
#include <map>

#include "support/random.hpp"

namespace gplvm::testing {
namespace {

Array blank(const Operation& operation, const std::string& name, const Shape& shape) {
  const std::map<char, Index> sizes = {{'N', shape.n},
                                       {'M', shape.m},
                                       {'Q', shape.q},
                                       {'D', shape.d},
                                       {'P', shape.m * (shape.m + 1) / 2},
                                       {'1', 1}};
  const std::string letters = dimensions(operation, name);
  return Array::filled(sizes.at(letters[0]), sizes.at(letters[1]),
                       std::numeric_limits<double>::quiet_NaN());
}

double draw_entry_weight(Random& random, const Shape& shape, Index i, Index j) {
  const bool empty = (i == 1 && shape.n > 2) || (j == 1 && shape.d > 2);
  if (empty || (i + j > 0 && random.uniform() < 0.25)) return 0;
  const double sign = random.uniform() < 0.25 ? -0.5 : 1;
  return sign * random.uniform(0.3, 2);
}

bool on_packed_diagonal(Index at) {
  const auto row = static_cast<Index>(std::sqrt(2 * (at + 1)));
  return row * (row + 1) / 2 == at + 1;
}

double draw(Random& random, const Operation& operation, const std::string& name, const Shape& shape,
            Index i, Index j) {
  if (name == "mask") return draw_entry_weight(random, shape, i, j) == 0 ? 0 : 1;
  if (name == "weights" && operation.per_entry()) return draw_entry_weight(random, shape, i, j);
  // A covariance above I keeps predicted variances positive, though chol is not the kernel's.
  if (name == "values_covariance") {
    return on_packed_diagonal(j) ? random.uniform(2, 3)
                                 : random.uniform(-1, 1) / static_cast<double>(shape.m);
  }
  if (name == "variance") return random.uniform(0.1, 1.5);
  if (name == "lengthscale") return random.uniform(0.7, 1.5) * std::sqrt(shape.q);
  if (name == "signal_variance") return random.uniform(1.2, 2.5);
  if (name == "weights") return i % 5 == 2 ? 0 : random.uniform(0.3, 2) * (i % 5 == 1 ? -0.5 : 1);
  if (name == "chol") {
    if (i == j) return random.uniform(1, 2);
    return j < i ? random.uniform(-1, 1) / std::sqrt(shape.m) : 0;
  }
  return random.normal();
}

}  // namespace

std::vector<std::string> Operation::inputs() const {
  std::vector<std::string> names = {"mean", "inducing", "lengthscale", "signal_variance"};
  if (kind != Kind::kernel) names.emplace_back("variance");
  if (kind == Kind::statistics || kind == Kind::weighted)
    names.insert(names.end(), {"y", "weights", "chol"});
  if (kind == Kind::predict)
    names.insert(names.end(), {"chol", "values_mean", "values_covariance"});
  return names;
}

std::vector<std::string> Operation::outputs() const {
  if (kind == Kind::kernel) return {"kernel"};
  if (kind == Kind::psi) return {"psi0", "psi1", "psi2"};
  if (kind == Kind::predict) return {std::string("out_mean"), std::string("out_variance")};
  return {std::string("a"), std::string("b")};
}

std::ostream& operator<<(std::ostream& stream, const Operation& operation) {
  constexpr const char* kNames[] = {"kernel", "psi", "statistics", "weighted", "predict"};
  return stream << kNames[static_cast<int>(operation.kind)] << (operation.single ? "32" : "64")
                << (operation.sparse ? "_sparse" : "");
}

std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  return stream << 'N' << shape.n << "_M" << shape.m << "_Q" << shape.q << "_D" << shape.d;
}

std::string primal_name(const std::string& name) {
  return name.starts_with("d_") ? name.substr(2) : name;
}

std::string dimensions(const Operation& operation, const std::string& name) {
  static const std::map<std::string, std::string> per_entry = {
      {"mask", "ND"},     {"weights", "ND"},     {"a", "DP"},
      {"b", "DM"},        {"values_mean", "DM"}, {"values_covariance", "DP"},
      {"out_mean", "ND"}, {"out_variance", "ND"}};
  static const std::map<std::string, std::string> table = {{"mean", "NQ"},
                                                           {"variance", "NQ"},
                                                           {"inducing", "MQ"},
                                                           {"lengthscale", "Q1"},
                                                           {"y", "ND"},
                                                           {"weights", "N1"},
                                                           {"signal_variance", "11"},
                                                           {"chol", "MM"},
                                                           {"kernel", "NM"},
                                                           {"psi0", "N1"},
                                                           {"psi1", "NM"},
                                                           {"psi2", "MM"},
                                                           {"a", "MM"},
                                                           {"b", "MD"}};
  const std::string primal = primal_name(name);
  return (operation.per_entry() && per_entry.contains(primal) ? per_entry : table).at(primal);
}

Arrays make_problem(const Operation& operation, const Shape& shape) {
  std::vector<std::string> names = operation.inputs();
  for (const std::string& output : operation.outputs()) names.push_back("d_" + output);
  if (operation.sparse) names.emplace_back("mask");
  Random random(shape.n + 1000 * (shape.m + 1000 * shape.q));
  Arrays problem;
  for (const std::string& name : names) {
    Array& array = problem[name] = blank(operation, name, shape);
    for (Index i = 0; i < array.rows; ++i) {
      for (Index j = 0; j < array.cols; ++j)
        array(i, j) = draw(random, operation, name, shape, i, j);
    }
  }
  if (operation.kind == Kind::weighted) {
    // Under weight zero the operation takes y for 0, and the reference takes it as it is.
    for (std::size_t at = 0; at < problem["y"].values.size(); ++at) {
      if (problem["weights"].values[at] == 0) problem["y"].values[at] = 0;
    }
  }
  return masked(operation, problem, problem);
}

Arrays masked(const Operation& operation, Arrays arrays, const Arrays& problem) {
  if (!problem.contains("mask")) return arrays;
  for (auto& [name, array] : arrays) {
    if (dimensions(operation, name) != "ND") continue;
    for (std::size_t at = 0; at < array.values.size(); ++at) {
      if (problem.at("mask").values[at] == 0) array.values[at] = 0;
    }
  }
  return arrays;
}

Arrays with_blank_results(const Operation& operation, Arrays problem) {
  Shape shape{problem.at("mean").rows, problem.at("inducing").rows, problem.at("mean").cols,
              problem.contains("y") ? problem.at("y").cols : 0};
  if (operation.kind == Kind::predict) shape.d = problem.at("values_mean").rows;
  for (const std::string& name : operation.outputs()) problem[name] = blank(operation, name, shape);
  for (const std::string& name : operation.inputs()) {
    if (problem.contains(name)) problem["d_" + name] = blank(operation, name, shape);
  }
  return problem;
}

}  // namespace gplvm::testing
