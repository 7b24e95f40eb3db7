// What the commands that use a model need of the machine.
#pragma once

#include "cli/commands.hpp"

namespace gplvm::cli {

struct Work {
  Index rows = 0;
  Index entries = 0;
  bool transforms = false;  ///< Whether the rows' latents have to be found first.
};

/// On the device that was asked for. Left to choose, it takes a GPU only for long work.
Context open_context(const UseArguments& arguments, const Model& model, const Work& work);

}  // namespace gplvm::cli
