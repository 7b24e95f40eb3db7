#include <algorithm>
#include <iostream>
#include <utility>

#include "cli/commands.hpp"
#include "cli/output.hpp"

namespace gplvm::cli {

int run_transform(const TransformArguments& arguments) {
  check_output(arguments.output, arguments.model);
  Model model = load_model(arguments.model);
  const Index dimensions = model.latent_mean.cols;
  Matrix values(model.latent_mean.rows, arguments.variances ? 2 * dimensions : dimensions);
  Table table{.data = std::as_const(values).view(), .labels = std::move(model.labels)};

  const auto append = [&](const std::string& prefix, const Matrix& block) {
    const Index first = std::ssize(table.column_names);
    for (Index n = 0; n < block.rows; ++n) {
      std::copy_n(block.view().row(n), dimensions, &values(n, first));
    }
    for (Index q = 1; q <= dimensions; ++q)
      table.column_names.push_back(prefix + std::to_string(q));
  };
  append("latent_", model.latent_mean);
  if (arguments.variances) append("variance_", model.latent_variance);

  write_table(arguments.output, table);
  if (!table.labels.empty() && arguments.output.ends_with(".npy")) {
    std::cerr << "gplvm: a .npy file holds only numbers; write .csv to get the labels too\n";
  }
  return 0;
}

}  // namespace gplvm::cli
