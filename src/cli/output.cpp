#include "cli/output.hpp"

#include <algorithm>
#include <iostream>

namespace gplvm::cli {

void check_output(const std::filesystem::path& output, const std::filesystem::path& input) {
  std::error_code absent;
  if (std::filesystem::equivalent(output, input, absent)) {
    throw FileError(output.string() + ": the output is the input file; choose another name");
  }
  check_writable(output);
}

void check_outputs(const UseArguments& arguments) {
  for (const std::string& output : {arguments.output, arguments.variance_output}) {
    if (output.empty()) continue;
    check_output(output, arguments.model);
    check_output(output, arguments.input.path);
    check_table_name(output);
  }
  const auto resolved = [](const std::string& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path));
  };
  if (!arguments.variance_output.empty() &&
      resolved(arguments.variance_output) == resolved(arguments.output)) {
    throw FileError(arguments.output + ": --variance-output needs a file of its own");
  }
}

void write_moments(const UseArguments& arguments, const Gaussians& moments, Table frame) {
  frame.data = moments.mean.view();
  write_output(arguments.output, frame);
  frame.data = moments.variance.view();
  if (!arguments.variance_output.empty()) write_table(arguments.variance_output, frame);
}

std::vector<std::string> latent_names(Index dimensions, bool variances) {
  std::vector<std::string> names;
  for (Index j = 0; j < (variances ? 2 : 1) * dimensions; ++j) {
    names.push_back((j < dimensions ? "latent_" : "variance_") +
                    std::to_string(j % dimensions + 1));
  }
  return names;
}

Matrix side_by_side(const Gaussians& moments) {
  const Index width = moments.mean.cols;
  Matrix both(moments.mean.rows, 2 * width);
  for (Index n = 0; n < both.rows; ++n) {
    std::copy_n(moments.mean.view().row(n), width, &both(n, 0));
    std::copy_n(moments.variance.view().row(n), width, &both(n, width));
  }
  return both;
}

void write_output(const std::string& path, const Table& table) {
  write_table(path, table);
  if (!table.labels.empty() && path.ends_with(".npy")) {
    std::cerr << "gplvm: a .npy file holds only numbers; write .csv to get the labels too\n";
  }
}

}  // namespace gplvm::cli
