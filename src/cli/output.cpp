#include "cli/output.hpp"

#include <algorithm>
#include <iostream>
#include <utility>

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

TableWriter open_output(const std::string& path, TableFrame frame) {
  if (!frame.labels.empty() && path.ends_with(".npy")) {
    std::cerr << "gplvm: a .npy file holds only numbers; write .csv to get the labels too\n";
  }
  return {path, std::move(frame)};
}

MomentsWriter::MomentsWriter(const UseArguments& arguments, TableFrame frame,
                             std::vector<Index> order)
    : order_(std::move(order)) {
  const std::vector<std::string> names = frame.column_names;
  for (std::size_t j = 0; !names.empty() && j < order_.size(); ++j) {
    frame.column_names[j] = names[order_[j]];
  }
  files_.push_back(open_output(arguments.output, frame));
  if (!arguments.variance_output.empty()) {
    files_.emplace_back(arguments.variance_output, std::move(frame));
  }
}

void MomentsWriter::append(const Gaussians& block) {
  for (std::size_t i = 0; i < files_.size(); ++i) {
    const Table part{(i == 0 ? block.mean : block.variance).view()};
    files_[i].append((order_.empty() ? part : select_columns(part, order_)).dense());
  }
}

void MomentsWriter::commit() {
  for (TableWriter& file : files_) file.commit();
}

std::vector<std::string> latent_names(Index dimensions, bool variances) {
  std::vector<std::string> names;
  for (Index j = 0; j < (variances ? 2 : 1) * dimensions; ++j) {
    names.push_back((j < dimensions ? "latent_" : "variance_") +
                    std::to_string(j % dimensions + 1));
  }
  return names;
}

Matrix side_by_side(MatrixView<const double> mean, MatrixView<const double> variance) {
  Matrix both(mean.rows, 2 * mean.cols);
  for (Index n = 0; n < both.rows; ++n) {
    std::copy_n(mean.row(n), mean.cols, &both(n, 0));
    std::copy_n(variance.row(n), mean.cols, &both(n, mean.cols));
  }
  return both;
}

}  // namespace gplvm::cli
