#include <utility>

#include "cli/input.hpp"
#include "cli/output.hpp"
#include "cli/resources.hpp"

namespace gplvm::cli {
namespace {

Input training_table(const std::string& path, const Model& model) {
  const SparseView observed = model.observed.view();
  if (observed.pattern.rows() == 0) {
    throw FileError(path +
                    ": the model keeps no training table, because that had no holes to fill; give "
                    "DATA to fill the holes of other rows");
  }
  return {.data = observed,
          .rows = observed.pattern.rows(),
          .cols = observed.pattern.cols,
          .column_names = model.column_names,
          .labels = model.labels};
}

}  // namespace

int run_impute(const UseArguments& arguments) {
  check_outputs(arguments);
  const Model model = load_model(arguments.model);
  const bool new_rows = !arguments.input.path.empty();
  Input input =
      new_rows ? read_input(arguments.input, model, false) : training_table(arguments.model, model);
  check_table_fits(arguments.output, model, input.rows);

  Context context = open_context(arguments, model, {input.rows, input.rows * input.cols, new_rows});
  const Gaussians found = new_rows ? transform(context, model, input.data) : Gaussians();
  Gaussians table =
      impute(context, model, new_rows ? found.as_latents() : training_latents(model), input.data);
  if (!input.file_order.empty()) {
    for (Matrix* part : {&table.mean, &table.variance}) {
      *part = select_columns(std::as_const(*part).view(), input.file_order);
    }
  }
  write_moments(arguments, table,
                {.column_names = std::move(input.column_names), .labels = std::move(input.labels)});
  return 0;
}

}  // namespace gplvm::cli
