#include <utility>

#include "cli/input.hpp"
#include "cli/output.hpp"
#include "cli/resources.hpp"

namespace gplvm::cli {

int run_transform(const UseArguments& arguments) {
  check_outputs(arguments);
  Model model = load_model(arguments.model);
  const bool new_rows = !arguments.input.path.empty();
  Table input = new_rows ? read_input(arguments, model).table : Table();
  const Index rows = new_rows ? input.rows() : model.latent_mean.rows;
  const std::vector<std::string> names = latent_names(model.inducing.cols, arguments.variances);
  TableWriter output = open_output(
      arguments.output,
      {rows, std::ssize(names), names, std::move(new_rows ? input.labels : model.labels)});

  const auto write = [&](const Latents<const double>& latents) {
    if (!arguments.variances) return output.append(latents.mean);
    const Matrix both = side_by_side(latents.mean, latents.variance);
    output.append(both.view());
  };
  if (new_rows) {
    Context context = open_context(arguments, model, {rows, stored_entries(input), true});
    for_each_block(arguments.input.path, input, model, [&](Rows, const Data& block) {
      write(transform(context, model, block).as_latents());
    });
  } else {
    for_each_block(rows, std::ssize(names),
                   [&](Rows block) { write(block.of(training_latents(model))); });
  }
  output.commit();
  return 0;
}

}  // namespace gplvm::cli
