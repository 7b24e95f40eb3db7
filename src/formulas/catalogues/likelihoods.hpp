#pragma once

#include <variant>

#include "formulas/likelihoods/bernoulli.hpp"
#include "formulas/likelihoods/negative_binomial.hpp"
#include "formulas/likelihoods/poisson.hpp"
#include "formulas/likelihoods/student_t.hpp"
#include "formulas/sites.hpp"

namespace gplvm {

template <class... L>
struct LikelihoodList {
  using Formulas = std::variant<OnDense<FindSites<L>>..., OnSparse<FindSites<L>>...,
                                OnDense<GuessPrecisions<L>>..., OnSparse<GuessPrecisions<L>>...,
                                OnDense<PearsonResiduals>, OnSparse<PearsonResiduals>, Normalisers,
                                ScaleByExposure>;
  static constexpr LikelihoodTraits kTraits[] = {{"gaussian", Link::identity, true}, L::kTraits...};

  /// Calls visit.operator()<L>() for the likelihood with this place in kTraits, if not Gaussian.
  template <class Visit>
  static void with(int place, Visit visit) {
    static_cast<void>(((--place == 0 && (visit.template operator()<L>(), true)) || ...));
  }
};

/// In the order of the enumeration Likelihood.
using Likelihoods = LikelihoodList<Bernoulli, Poisson, NegativeBinomial, StudentT>;

struct LikelihoodFormulas {
  using List = Likelihoods::Formulas;
  List chosen;
};

inline LikelihoodFormulas catalogued(const LikelihoodFormulas::List& formula) { return {formula}; }

}  // namespace gplvm
