#include <utility>

#include "cli/input.hpp"
#include "cli/output.hpp"
#include "cli/resources.hpp"

namespace gplvm::cli {
namespace {

MatchedTable training_table(const std::string& path, const Model& model) {
  const SparseView observed = model.observed.view();
  if (observed.pattern.rows() == 0) {
    throw FileError(path +
                    ": the model keeps no training table, because that had no holes to fill or "
                    "was too large; give DATA, the rows to fill");
  }
  return {{.data = observed, .column_names = model.column_names, .labels = model.labels}};
}

}  // namespace

int run_impute(const UseArguments& arguments) {
  check_outputs(arguments);
  const Model model = load_model(arguments.model);
  const bool new_rows = !arguments.input.path.empty();
  MatchedTable matched =
      new_rows ? read_input(arguments, model) : training_table(arguments.model, model);
  Table& input = matched.table;
  const Index rows = input.rows();
  MomentsWriter output(arguments, {rows, input.cols(), input.column_names, std::move(input.labels)},
                       std::move(matched.file_order));

  Context context = open_context(arguments, model, {rows, rows * input.cols(), new_rows});
  for_each_block(arguments.input.path, input, model, [&](Rows block, const Data& data) {
    const Embedding found = new_rows ? transform(context, model, data) : Embedding();
    output.append(impute(context, model,
                         new_rows ? found.as_latents() : block.of(training_latents(model)), data,
                         output.wanted()));
  });
  output.commit();
  return 0;
}

}  // namespace gplvm::cli
