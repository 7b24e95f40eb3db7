#include <algorithm>
#include <utility>

#include "cli/input.hpp"
#include "cli/output.hpp"
#include "cli/resources.hpp"

namespace gplvm::cli {

int run_predict(const UseArguments& arguments) {
  check_outputs(arguments);
  const Model model = load_model(arguments.model);
  Pairs pairs =
      read_pairs(arguments.input.path, entry_options(arguments.input, model, arguments.by_number));
  report_skipped(arguments.input, pairs.skipped);

  const Index count = std::ssize(pairs.positions);
  Context context =
      open_context(arguments, model, {std::min(count, model.latent_mean.rows), count});
  const Matrix values =
      side_by_side(predict(context, model, training_latents(model), pairs.positions));
  write_output(arguments.output, {values.view(), {"mean", "variance"}, std::move(pairs.ids)});
  return 0;
}

}  // namespace gplvm::cli
