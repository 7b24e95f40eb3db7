#include "cli/resources.hpp"

namespace gplvm::cli {

Context open_context(const UseArguments& arguments, const Model& model, const Work& work) {
  return Context(device_for(arguments.device, model, work), {.threads = arguments.threads});
}

}  // namespace gplvm::cli
