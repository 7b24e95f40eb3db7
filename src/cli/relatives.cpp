#include "cli/relatives.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "cli/output.hpp"

namespace gplvm::cli {

void check_tables(const std::vector<std::string>& outputs, const std::vector<std::string>& inputs) {
  std::set<std::filesystem::path> seen;
  for (const std::string& output : outputs) {
    if (output.empty()) continue;
    for (const std::string& input : inputs) check_output(output, input);
    check_table_name(output);
    if (!seen.insert(std::filesystem::weakly_canonical(std::filesystem::absolute(output))).second) {
      throw FileError(output + ": each output needs a file of its own");
    }
  }
}

Table read_like(const Table& training, const std::string& path, const ReadOptions& read) {
  Model columns;
  columns.offset.resize(training.cols());
  columns.column_names = training.column_names;
  columns.labels = training.labels;
  MatchOptions options{.read = read, .skip_unknown = true};
  // Names choose the columns, and the new file need not have those that were left out.
  if (!training.column_names.empty()) options.read.columns = {};
  return read_table_for(columns, path, options).table;
}

Matrix in_doubles(const Table& table) {
  Matrix values(table.rows(), table.cols());
  std::visit(
      [&](auto view) {
        for (Index n = 0; n < view.rows; ++n) std::copy_n(view.row(n), view.cols, &values(n, 0));
      },
      table.dense());
  return values;
}

void write_matrix(const std::string& path, const Matrix& values, std::vector<std::string> names,
                  std::vector<LabelColumn> labels) {
  if (path.empty()) return;
  TableWriter file =
      open_output(path, {values.rows, values.cols, std::move(names), std::move(labels)});
  file.append(values.view());
  file.commit();
}

void describe_kernel(const Kernel& kernel, nlohmann::ordered_json& report) {
  report["kernel"] = kernel.form;
  report["lengthscale"] = kernel.lengthscale;
  report["variance"] = kernel.variance;
  report["shape"] = kernel.shape;
}

void print_report(const nlohmann::ordered_json& report, bool json) {
  constexpr std::size_t kMostShown = 12;
  if (json) return fmt::print("{}\n", report.dump());
  for (const auto& [name, value] : report.items()) {
    std::string text = value.is_string() ? value.get<std::string>() : value.dump();
    if (value.is_number_float()) text = fmt::format("{:.6g}", value.get<double>());
    if (value.is_array()) {
      auto numbers = value.get<std::vector<double>>();
      if (numbers.empty()) continue;
      const bool cut = numbers.size() > kMostShown;
      if (cut) numbers.resize(kMostShown);
      text = fmt::format("{:.4g}{}", fmt::join(numbers, " "), cut ? " ..." : "");
    }
    fmt::print("{:<24} {}\n", name, text);
  }
}

}  // namespace gplvm::cli
