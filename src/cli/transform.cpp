#include <utility>

#include "cli/input.hpp"
#include "cli/output.hpp"
#include "cli/resources.hpp"

namespace gplvm::cli {

int run_transform(const UseArguments& arguments) {
  check_outputs(arguments);
  Model model = load_model(arguments.model);
  Table table{.column_names = latent_names(model.inducing.cols, arguments.variances)};
  Gaussians latents;
  if (arguments.input.path.empty()) {
    latents = {std::move(model.latent_mean), std::move(model.latent_variance)};
    table.labels = std::move(model.labels);
  } else {
    Input input = read_input(arguments.input, model, false);
    Context context = open_context(arguments, model, {input.rows, input.entries(), true});
    latents = transform(context, model, input.data);
    table.labels = std::move(input.labels);
  }
  const Matrix values = arguments.variances ? side_by_side(latents) : std::move(latents.mean);
  table.data = values.view();
  write_output(arguments.output, table);
  return 0;
}

}  // namespace gplvm::cli
