// The columns that a user asks for, by name, number or range.
#pragma once

#include <fmt/core.h>

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "gplvm/io.hpp"

namespace gplvm::io {

inline std::string unnamed_column(Index index) { return fmt::format("column_{}", index + 1); }

/// The columns that `request` stands for, which is an error if there are none. `names` has one item
/// for each column, empty where it has no name.
std::vector<std::size_t> find_columns(const std::filesystem::path& path, std::string_view flag,
                                      std::string_view request, std::span<const std::string> names);

enum class Wish { none, keep, label, drop };

/// What `choice` says of each column.
std::vector<Wish> find_wishes(const std::filesystem::path& path, const ColumnChoice& choice,
                              std::span<const std::string> names);

/// Applies `choice` to a table whose columns all hold numbers.
Table choose_columns(const std::filesystem::path& path, Table table, const ColumnChoice& choice);

}  // namespace gplvm::io
