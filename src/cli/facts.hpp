// What a table says of its rows beside their observations.
#pragma once

#include "cli/commands.hpp"

namespace gplvm::cli {

/// How to read DATA, so that its columns of facts are carried along and not modelled.
ReadOptions options_beside_facts(const InputArguments& input);

/// Gives the table's data the facts that the flags name. The table keeps them alive.
void attach_facts(const InputArguments& input, Table& table);

/// The numbers of a table with no holes.
Matrix read_matrix(const std::string& path, const ReadOptions& options = {});

}  // namespace gplvm::cli
