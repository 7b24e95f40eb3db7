// What the commands that use a model need of the machine.
#pragma once

#include "cli/commands.hpp"
#include "gplvm/device_choice.hpp"

namespace gplvm::cli {

Context open_context(const UseArguments& arguments, const Model& model, const Work& work);

}  // namespace gplvm::cli
