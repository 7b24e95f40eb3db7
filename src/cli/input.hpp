// DATA for the commands that use a model.
#pragma once

#include <functional>
#include <string>

#include "cli/commands.hpp"

namespace gplvm::cli {

/// read_table_for, with a note on stderr of what it left out.
MatchedTable read_input(const UseArguments& arguments, const Model& model);

void report_skipped(const std::string& path, std::string_view what, Index count);

/// Holes in a dense table count too, so that this needs no pass over it.
Index stored_entries(const Table& table);

struct Rows {
  Index first = 0;
  Index count = 0;

  RowLatents of(const RowLatents& all) const { return all.row_range(first, count); }
};

/// Some rows of a table, which must outlive this.
class RowsOfTable {
 public:
  RowsOfTable(const Table& table, Rows rows);
  RowsOfTable(const RowsOfTable&) = delete;
  RowsOfTable& operator=(const RowsOfTable&) = delete;

  const Data& data() const { return data_; }

 private:
  std::vector<Index> starts_;  // A sparse view's have to begin at 0.
  Data data_;
};

/// Splits rows of `width` values into blocks whose results take a bounded amount of memory.
void for_each_block(Index rows, Index width, const std::function<void(Rows)>& visit);

/// The same for the rows of a table, whose file is `path`.
void for_each_block(const std::string& path, const Table& table, const Model& model,
                    const std::function<void(Rows, const Data&)>& visit);

}  // namespace gplvm::cli
