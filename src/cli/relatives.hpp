// What the commands pca and regress share.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "cli/commands.hpp"

namespace gplvm::cli {

/// Throws, before any work is done, unless each output that is named can be written and is a file
/// of its own.
void check_tables(const std::vector<std::string>& outputs, const std::vector<std::string>& inputs);

/// Reads the columns that `training` has, by name if both tables have names.
Table read_like(const Table& training, const std::string& path, const ReadOptions& read);
Matrix in_doubles(const Table& table);

/// Does nothing if the path is empty.
void write_matrix(const std::string& path, const Matrix& values, std::vector<std::string> names,
                  std::vector<LabelColumn> labels);

void describe_kernel(const Kernel& kernel, nlohmann::ordered_json& report);
/// On stdout, as one JSON object or a line per member.
void print_report(const nlohmann::ordered_json& report, bool json);

}  // namespace gplvm::cli
