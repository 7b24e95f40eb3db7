// Delimited text in which each line names one entry of a matrix: triples, and pairs.
#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "io/columns.hpp"
#include "io/csv_cell.hpp"
#include "io/csv_layout.hpp"
#include "io/file.hpp"
#include "io/readers.hpp"
#include "io/sparse_entries.hpp"
#include "io/text.hpp"

namespace gplvm {
namespace {

constexpr std::size_t kRow = 0;
constexpr std::size_t kColumn = 1;
constexpr std::size_t kValue = 2;
constexpr std::array<std::string_view, 2> kAxisNames = {"row", "column"};

/// The ids of the rows or of the columns, and their numbers from 0.
struct Axis {
  std::vector<std::string> ids;
  std::unordered_map<std::string, Index> numbers;  ///< By id_key.
  bool closed = false;                             ///< The caller gave the ids.

  explicit Axis(const std::vector<std::string>& given) : closed(!given.empty()) {
    for (const std::string& id : given) {
      if (numbers.contains(io::id_key(id))) {
        throw InvalidArgument("row_ids and column_ids must not repeat " + io::excerpt(id));
      }
      add(id);
    }
  }
  void add(const std::string& id) {
    numbers.emplace(io::id_key(id), std::ssize(ids));
    ids.push_back(id);
  }
  bool refuses(std::string_view id) const { return closed && !numbers.contains(io::id_key(id)); }
};

class EntryReader {
 public:
  /// `width` is 2 for pairs and 3 for triples.
  EntryReader(const std::filesystem::path& path, const EntryOptions& options, std::size_t width)
      : axes{Axis(options.row_ids), Axis(options.column_ids)}, skip_unknown_(options.skip_unknown) {
    const std::string_view flag = width == 2 ? "--pairs" : "--triples";
    std::vector<std::string> requests = options.fields;
    for (std::size_t i = 0; options.fields.empty() && i < width; ++i) {
      requests.push_back(std::to_string(i + 1));
    }
    if (requests.size() != width) {
      throw InvalidArgument(fmt::format("fields must name {} columns, or none", width));
    }
    if (io::find_format(path) != io::Format::csv) {
      io::fail(path, "{} are read only from CSV", flag.substr(2));
    }

    CsvOptions csv = options.csv;
    const bool by_name = std::ranges::any_of(requests, [](const std::string& request) {
      return io::parse_cell(request).kind != io::Cell::Kind::number;
    });
    if (!csv.header && by_name) csv.header = true;
    // A pair of text ids looks like a header, so only the known ids can tell the two apart.
    header_undecided_ = !csv.header && width == 2 && axes[kRow].closed && axes[kColumn].closed;
    if (header_undecided_) csv.header = false;
    layout_ = io::infer_layout(path, csv);
    layout_.takes_labels = false;

    for (const std::string& request : requests) {
      const std::vector<std::size_t> found = io::find_columns(path, flag, request, layout_.names);
      if (found.size() > 1) {
        io::fail(path, "{} stands for several columns; give {} a number", io::excerpt(request),
                 flag);
      }
      if (std::ranges::count(fields_, found.front()) > 0) {
        io::fail(path, "{} names column {} twice", flag, found.front() + 1);
      }
      fields_.push_back(found.front());
    }
  }

  /// Calls visit(record, position) for each line that is not skipped.
  template <class Visit>
  void read(const Visit& visit) {
    bool any = false;
    layout_.for_each_row([&](const io::Record& record) {
      if (record.is_bare()) return true;
      if (std::exchange(header_undecided_, false) && take_header(record)) return true;
      if (!ids_are_known(record)) {
        ++skipped;
        // A new row is still a row when all its entries are left out.
        if (!axes[kRow].closed) number(record, kRow);
        return true;
      }
      visit(record, Position{number(record, kRow), number(record, kColumn)});
      any = true;
      return true;
    });
    if (!any) io::fail(layout_.path, "no line has the ids of a known row and column");
  }

  double value(const io::Record& record) const {
    return layout_.checked_number(record, fields_[kValue]);
  }

  std::string name(std::size_t axis) const {
    const std::string& own = layout_.names[fields_[axis]];
    return own.empty() ? std::string(kAxisNames[axis]) : own;
  }

  std::array<Axis, 2> axes;
  Index skipped = 0;

 private:
  std::string_view id_in(const io::Record& record, std::size_t axis) const {
    return io::unguard_formula(io::trim(record[fields_[axis]]));
  }

  bool take_header(const io::Record& record) {
    for (const std::size_t axis : {kRow, kColumn}) {
      const std::string_view id = id_in(record, axis);
      if (!axes[axis].refuses(id) || io::parse_cell(id).kind != io::Cell::Kind::text) return false;
    }
    for (std::size_t i = 0; i < record.size(); ++i) {
      layout_.names[i] = layout_.checked_text(record.line, i, record[i]);
    }
    return true;
  }

  bool ids_are_known(const io::Record& record) const {
    for (const std::size_t axis : {kRow, kColumn}) {
      const std::string_view id = id_in(record, axis);
      const auto place = [&] { return layout_.place(record.line, fields_[axis]); };
      if (id.empty()) {
        io::fail(place(), "the {} id is empty; correct it, or pass --ignore-lines {}",
                 kAxisNames[axis], record.line);
      }
      if (!axes[axis].refuses(id)) continue;
      if (skip_unknown_) return false;
      io::fail(place(),
               "the {} id {} is unknown: the model has {} others, such as {}; correct it, or pass "
               "--skip-unknown to leave out such lines",
               kAxisNames[axis], io::excerpt(id), axes[axis].ids.size(),
               io::excerpt(axes[axis].ids.front()));
    }
    return true;
  }

  Index number(const io::Record& record, std::size_t axis) {
    const auto found = axes[axis].numbers.find(io::id_key(id_in(record, axis)));
    if (found != axes[axis].numbers.end()) return found->second;
    axes[axis].add(
        layout_.checked_text(record.line, fields_[axis], io::trim(record[fields_[axis]])));
    return std::ssize(axes[axis].ids) - 1;
  }

  io::CsvLayout layout_;
  std::vector<std::size_t> fields_;
  bool skip_unknown_;
  bool header_undecided_ = false;
};

}  // namespace

SparseTable read_triples(const std::filesystem::path& path, const EntryOptions& options) {
  EntryReader reader(path, options, 3);
  std::vector<io::Entry> entries;
  reader.read([&](const io::Record& record, Position position) {
    entries.push_back({position, reader.value(record), record.line});
  });
  SparseTable table{.row_ids = {reader.name(kRow), std::move(reader.axes[kRow].ids)},
                    .column_names = std::move(reader.axes[kColumn].ids),
                    .skipped = reader.skipped};
  table.data = io::assemble(path, std::move(entries), std::ssize(table.row_ids.values),
                            std::ssize(table.column_names), [&](Position at) {
                              return fmt::format("row {} and column {}",
                                                 io::excerpt(table.row_ids.values[at.row]),
                                                 io::excerpt(table.column_names[at.column]));
                            });
  return table;
}

Pairs read_pairs(const std::filesystem::path& path, const EntryOptions& options) {
  EntryReader reader(path, options, 2);
  Pairs pairs{.ids = std::vector<LabelColumn>(2)};
  reader.read([&](const io::Record&, Position position) {
    pairs.positions.push_back(position);
    pairs.ids[kRow].values.push_back(reader.axes[kRow].ids[position.row]);
    pairs.ids[kColumn].values.push_back(reader.axes[kColumn].ids[position.column]);
  });
  for (const std::size_t axis : {kRow, kColumn}) pairs.ids[axis].name = reader.name(axis);
  pairs.skipped = reader.skipped;
  return pairs;
}

}  // namespace gplvm
