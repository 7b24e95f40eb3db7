#pragma once

#include <filesystem>

#include "cli/commands.hpp"
#include "gplvm/predict.hpp"

namespace gplvm::cli {

/// Throws, before any work is done, if `output` is the input or cannot be written.
void check_output(const std::filesystem::path& output, const std::filesystem::path& input);

/// The same for the tables that a command writes, and all its inputs.
void check_outputs(const UseArguments& arguments);

/// Writes the means to --output, and the variances to --variance-output if that was given. `frame`
/// has the names and the labels.
void write_moments(const UseArguments& arguments, const Gaussians& moments, Table frame);

/// latent_1 to latent_Q, then with `variances` variance_1 to variance_Q.
std::vector<std::string> latent_names(Index dimensions, bool variances);

/// Each row's means, then its variances.
Matrix side_by_side(const Gaussians& moments);

/// write_table, with a note on stderr if the labels are lost.
void write_output(const std::string& path, const Table& table);

}  // namespace gplvm::cli
