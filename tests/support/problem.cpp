#include "support/problem.hpp"

#include <cmath>
#include <limits>
#include <map>

#include "support/random.hpp"

namespace gplvm::testing {
namespace {

Array blank(const std::string& name, const Shape& shape) {
  const std::map<char, Index> sizes = {
      {'N', shape.n}, {'M', shape.m}, {'Q', shape.q}, {'D', shape.d}, {'1', 1}};
  const std::string letters = dimensions(name);
  return Array::filled(sizes.at(letters[0]), sizes.at(letters[1]),
                       std::numeric_limits<double>::quiet_NaN());
}

double draw(Random& random, const std::string& name, const Shape& shape, Index i, Index j) {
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
  if (kind == Kind::statistics) names.insert(names.end(), {"y", "weights", "chol"});
  return names;
}

std::vector<std::string> Operation::outputs() const {
  if (kind == Kind::kernel) return {"kernel"};
  if (kind == Kind::psi) return {"psi0", "psi1", "psi2"};
  return {std::string("a"), std::string("b")};
}

std::ostream& operator<<(std::ostream& stream, const Operation& operation) {
  constexpr const char* kNames[] = {"kernel", "psi", "statistics"};
  return stream << kNames[static_cast<int>(operation.kind)] << (operation.single ? "32" : "64");
}

std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  return stream << 'N' << shape.n << "_M" << shape.m << "_Q" << shape.q << "_D" << shape.d;
}

std::string primal_name(const std::string& name) {
  return name.starts_with("d_") ? name.substr(2) : name;
}

std::string dimensions(const std::string& name) {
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
  return table.at(primal_name(name));
}

Arrays make_problem(const Operation& operation, const Shape& shape) {
  std::vector<std::string> names = operation.inputs();
  for (const std::string& output : operation.outputs()) names.push_back("d_" + output);
  Random random(shape.n + 1000 * (shape.m + 1000 * shape.q));
  Arrays problem;
  for (const std::string& name : names) {
    Array& array = problem[name] = blank(name, shape);
    for (Index i = 0; i < array.rows; ++i) {
      for (Index j = 0; j < array.cols; ++j) array(i, j) = draw(random, name, shape, i, j);
    }
  }
  return problem;
}

Arrays with_blank_results(const Operation& operation, Arrays problem) {
  const Shape shape{problem.at("mean").rows, problem.at("inducing").rows, problem.at("mean").cols,
                    problem.contains("y") ? problem.at("y").cols : 0};
  for (const std::string& name : operation.outputs()) problem[name] = blank(name, shape);
  for (const std::string& name : operation.inputs()) {
    if (problem.contains(name)) problem["d_" + name] = blank(name, shape);
  }
  return problem;
}

}  // namespace gplvm::testing
