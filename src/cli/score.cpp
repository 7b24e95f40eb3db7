#include "cli/input.hpp"
#include "cli/resources.hpp"
#include "cli/summary.hpp"

namespace gplvm::cli {

int run_score(const UseArguments& arguments) {
  const Model model = load_model(arguments.model);
  const bool new_rows = !arguments.training_rows;
  const Input input = read_input(arguments.input, model, arguments.training_rows);
  const Index entries = input.entries();
  if (entries == 0) throw FileError(arguments.input.path + ": every value is missing");

  Context context = open_context(arguments, model, {input.rows, entries, new_rows});
  const Gaussians found = new_rows ? transform(context, model, input.data) : Gaussians();
  const Score result =
      score(context, model, new_rows ? found.as_latents() : training_latents(model), input.data);
  print_score({result, input.skipped, new_rows, context.device(), context.description()},
              arguments.json);
  return 0;
}

}  // namespace gplvm::cli
