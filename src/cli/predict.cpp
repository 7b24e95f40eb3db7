#include <algorithm>
#include <utility>

#include "cli/input.hpp"
#include "cli/output.hpp"
#include "cli/resources.hpp"

namespace gplvm::cli {

int run_predict(const UseArguments& arguments) {
  check_outputs(arguments);
  const Model model = load_model(arguments.model);
  const InputArguments& input = arguments.input;
  Pairs pairs = read_pairs(input.path, {.fields = input.pairs,
                                        .csv = input.read.csv,
                                        .row_ids = row_ids(model, arguments.by_number),
                                        .column_ids = column_ids(model, arguments.by_number),
                                        .skip_unknown = input.skip_unknown});
  report_skipped(input.path, "lines", pairs.skipped);

  const Index count = std::ssize(pairs.positions);
  Context context =
      open_context(arguments, model, {std::min(count, model.latent_mean.rows), count});
  const Gaussians found = predict(context, model, training_latents(model), pairs.positions);
  const Matrix values = side_by_side(found.mean.view(), found.variance.view());
  TableWriter output =
      open_output(arguments.output, {count, 2, {"mean", "variance"}, std::move(pairs.ids)});
  output.append(values.view());
  output.commit();
  return 0;
}

}  // namespace gplvm::cli
