// What only the operations on entries promise: masks, patterns and accuracy row by row.
#include <string>

#include "ops/bound_cases.hpp"
#include "ops/operation_suite.hpp"
#include "reference/model_inputs.hpp"
#include "support/assertions.hpp"
#include "support/holes.hpp"

namespace gplvm::testing {
namespace {

using reference::cast, reference::Real;

using Weights = OperationSuite;

TEST_P(Weights, ValuesUnderWeightZeroAreNotRead) {
  Arrays given = arguments({19, 5, 3, 9});
  const Arrays expected = run(GetParam(), given);
  for (const double filler : kFillers) {
    SCOPED_TRACE(filler);
    for (std::size_t at = 0; at < given.at("y").values.size(); ++at) {
      if (given.at("weights").values[at] == 0) given.at("y").values[at] = filler;
    }
    expect_same_bits(run(GetParam(), given), expected);
  }
}

GPLVM_FOR_OPERATIONS(Weights, ::testing::ValuesIn(kWeightedOperations));

class Patterns : public OperationSuite {
 protected:
  /// A problem whose entries are those that `keep` accepts, drawn as for the dense operation.
  template <class Keep>
  static Arrays keeping(const Shape& shape, Keep keep) {
    Arrays given = make_problem({GetParam().kind}, shape);
    Array& mask = given["mask"] = Array::filled(shape.n, shape.d);
    for (Index n = 0; n < shape.n; ++n) {
      for (Index d = 0; d < shape.d; ++d) mask(n, d) = keep(n, d) ? 1 : 0;
    }
    return with_blank_results(GetParam(), masked(GetParam(), given, given));
  }
};

TEST_P(Patterns, SparseEqualsDense) {
  const Arrays given = arguments({is_emulated() ? 70 : 2500, 9, 3, 37});
  const Arrays dense = masked(GetParam(), run({GetParam().kind}, given), given);
  for (const auto& [name, sparse] : run(GetParam(), given)) {
    EXPECT_TRUE(close_in_norm(sparse, dense.at(name), GetParam().tolerance())) << name;
  }
}

TEST_P(Patterns, NoEntriesOneEntryAndEveryEntry) {
  const Shape shape{7, 4, 2, 5};
  check(keeping(shape, [](Index, Index) { return false; }));
  check(keeping(shape, [](Index n, Index d) { return n == 6 && d == 4; }));
  check(keeping(shape, [](Index, Index) { return true; }));
}

TEST_P(Patterns, OneFullRowAndOneFullColumn) {
  check(keeping({70, 3, 2, 70}, [](Index n, Index d) { return n == 33 || d == 68; }));
}

TEST_P(Patterns, WholeChunksWithoutEntries) {
  const Index rows = many_rows();
  // Only the rows with entries need the reference: the others add nothing and get no gradient.
  const auto in_use = [&](Index n) { return n == rows / 2 || n == rows - 1; };
  const Arrays given = keeping({rows, 3, 2, 3}, [&](Index n, Index) { return in_use(n); });
  const auto used_rows = [&](Arrays arrays, bool rest_is_zero) {
    for (auto& [name, array] : arrays) {
      if (dimensions(GetParam(), name)[0] != 'N') continue;
      Array kept{2, array.cols, {}};
      Index strays = 0;
      for (Index at = 0; at < std::ssize(array.values); ++at) {
        if (in_use(at / array.cols)) {
          kept.values.push_back(array.values[at]);
        } else if (array.values[at] != 0) {
          ++strays;
        }
      }
      EXPECT_FALSE(rest_is_zero && strays > 0) << name;
      array = kept;
    }
    return arrays;
  };
  check(used_rows(given, false));
  const Arrays expected = run(GetParam(), used_rows(given, false));
  for (const auto& [name, actual] : used_rows(run(GetParam(), given), true)) {
    EXPECT_TRUE(close_in_norm(actual, expected.at(name), GetParam().tolerance())) << name;
  }
}

TEST_P(Patterns, MalformedOnesAreRefusedOnTheCpu) {
  Context cpu(Device::cpu());
  const Arrays given = keeping({4, 3, 2, 5}, [](Index n, Index d) { return n != d; });
  const auto expect_refused = [&](const PatternFault& fault) {
    for (const bool forward : {true, false}) {
      const RunOptions options{forward, !forward, false, &cpu, fault.spoil};
      EXPECT_TRUE(refuses([&] { run(GetParam(), given, options); }, fault.blamed));
    }
  };
  for (const PatternFault& fault : kPatternFaults) {
    SCOPED_TRACE(&fault - kPatternFaults);
    expect_refused(fault);
  }
  // These are well formed, but disagree with the other arguments.
  expect_refused({"", [](SparseMatrix& s) { s.cols += 1; }});
  expect_refused({"", [](SparseMatrix& s) { s.row_starts.push_back(s.row_starts.back()); }});
  expect_refused({"", [](SparseMatrix& s) {
                    s.columns.pop_back();
                    s.row_starts.back() -= 1;
                  }});
}

GPLVM_FOR_OPERATIONS(Patterns, ::testing::Values(Operation{Kind::weighted, false, true},
                                                 Operation{Kind::predict, false, true}));

using IllConditioned = OperationSuite;

TEST_P(IllConditioned, FarCloserThanWhiteningPsi2AsItIs) {
  constexpr Index kRows = 24;
  Model model = ill_conditioned_case().model;
  for (Matrix* latents : {&model.latent_mean, &model.latent_variance}) {
    latents->values.erase(latents->values.begin(), latents->values.end() - kRows * latents->cols);
    latents->rows = kRows;
  }
  Arrays given = arguments({kRows, model.inducing.rows, model.inducing.cols, 3});
  for (const auto& [name, array] : reference::model_inputs<Real>(model)) {
    given[name] = cast<double>(array);
  }
  const auto results = [&](const Arrays& all) { return masked(GetParam(), all, given); };
  const Arrays exact = results(cast<double>(evaluate(GetParam().kind, cast<Real>(given))));
  const Arrays plain = results(evaluate(GetParam().kind, given));
  const Arrays actual = run(GetParam(), given, {.vjp = false});
  for (const std::string& name : GetParam().outputs()) {
    EXPECT_TRUE(close_in_norm(actual.at(name), exact.at(name), 1e-10)) << name;
    if (name == "a" || name == "out_variance") {
      EXPECT_FALSE(close_in_norm(plain.at(name), exact.at(name), 1e-9)) << name;
    }
  }
}

GPLVM_FOR_ENTRY_OPERATIONS(IllConditioned);

}  // namespace
}  // namespace gplvm::testing
