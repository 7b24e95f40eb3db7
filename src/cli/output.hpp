#pragma once

#include <filesystem>

#include "cli/commands.hpp"
#include "gplvm/predict.hpp"

namespace gplvm::cli {

/// Throws, before any work is done, if `output` is the input or cannot be written.
void check_output(const std::filesystem::path& output, const std::filesystem::path& input);

/// The same for the tables that a command writes, and all its inputs.
void check_outputs(const UseArguments& arguments);

/// A TableWriter, with a note on stderr if the labels are lost.
TableWriter open_output(const std::string& path, TableFrame frame);

/// Writes means to --output, and variances to --variance-output if that was given.
class MomentsWriter {
 public:
  /// Column j of the files is column order[j] of the frame and the blocks. Empty keeps their order.
  MomentsWriter(const UseArguments& arguments, TableFrame frame, std::vector<Index> order = {});

  Wanted wanted() const { return files_.size() > 1 ? Wanted::means_and_variances : Wanted::means; }
  void append(const Gaussians& block);
  void commit();

 private:
  std::vector<Index> order_;
  std::vector<TableWriter> files_;
};

/// latent_1 to latent_Q, then with `variances` variance_1 to variance_Q.
std::vector<std::string> latent_names(Index dimensions, bool variances);

/// Each row's means, then its variances.
Matrix side_by_side(MatrixView<const double> mean, MatrixView<const double> variance);

}  // namespace gplvm::cli
