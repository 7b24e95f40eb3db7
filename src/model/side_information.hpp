#pragma once

#include <memory>
#include <vector>

#include "gplvm/model.hpp"
#include "model/latent_reader.hpp"

namespace gplvm {

/// Throws InvalidArgument unless the facts suit these sizes and choices.
void check_row_facts(const RowFacts& facts, Index rows, Index dims, Latent latent,
                     Likelihood likelihood);

/// The same for data that are used with a model, and their values too.
void check_rows_for(const Model& model, const Data& data, Index rows);

/// The rows' priors and covariates on a back end.
class SideInformation {
 public:
  /// A `time_scale` of zero leaves the time prior out.
  SideInformation(Backend& backend, const RowFacts& facts, double time_scale);
  const SideInputs& inputs() const { return inputs_; }

 private:
  std::vector<Buffer<>> arrays_;
  SideInputs inputs_;
};

}  // namespace gplvm
