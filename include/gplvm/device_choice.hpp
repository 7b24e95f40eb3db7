#pragma once

#include "gplvm/context.hpp"
#include "gplvm/export.hpp"
#include "gplvm/model.hpp"

namespace gplvm {

/// What is about to be asked of a fitted model.
struct Work {
  Index rows = 0;
  Index entries = 0;
  bool transforms = false;  ///< Whether the rows' latents have to be found first.
};

/// The device that was asked for. Left to choose, it takes a GPU only for long work.
GPLVM_API Device device_for(Device asked, const Model& model, const Work& work);
/// The same for work of about this many multiply-adds.
GPLVM_API Device device_for(Device asked, double multiply_adds);
/// The same for PCA or kernel PCA of a table.
GPLVM_API Device device_for_pca(Device asked, Index rows, Index columns, bool kernel);

}  // namespace gplvm
