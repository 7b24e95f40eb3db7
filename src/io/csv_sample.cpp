#include "io/csv_sample.hpp"

#include <algorithm>
#include <exception>
#include <map>
#include <tuple>
#include <utility>

#include "io/file.hpp"
#include "io/text.hpp"

namespace gplvm::io {
namespace {

constexpr std::size_t kMostRows = 1000;
constexpr std::size_t kFewestRows = 4;
constexpr int kMostStrayLines = 8;
constexpr std::size_t kMostBytes = 1 << 18;

bool is_comment(const Record& record, char delimiter) {
  const std::string_view first = record[0];
  if (first == "#") return delimiter == ' ' || record.size() == 1;
  return first.starts_with("# ") || first.starts_with("##");
}

/// The last of the comments that the file starts with, or 0.
Index find_last_comment(const std::filesystem::path& path, Dialect dialect) {
  Index last = 0;
  dialect.quotes = false;
  for_each_record(path, dialect, [&](const Record& record) {
    if (record.is_bare()) return true;
    if (!is_comment(record, dialect.delimiter)) return false;
    last = record.line;
    return true;
  });
  return last;
}

/// Passes over a few lines with stray quotes, which a title may have. If they are part of the
/// table, the pass that reads it refuses them.
std::vector<Record> read_rows(const std::filesystem::path& path, Dialect dialect,
                              std::exception_ptr& first_fault) {
  std::vector<Record> rows;
  for (int attempt = 0; attempt < kMostStrayLines; ++attempt) {
    rows.clear();
    std::size_t bytes = 0;
    try {
      for_each_record(path, dialect, [&](const Record& record) {
        if (!record.is_bare()) rows.push_back(record);
        bytes += record.text.size() + record.size();
        return rows.size() < (bytes < kMostBytes ? kMostRows : kFewestRows);
      });
      break;
    } catch (const QuoteError& error) {
      if (!first_fault) first_fault = std::current_exception();
      dialect.ignored.push_back({error.line, error.line});
    }
  }
  return rows;
}

CsvSample read_sample(const std::filesystem::path& path, Dialect dialect,
                      std::exception_ptr& first_fault) {
  const Index last_comment = find_last_comment(path, dialect);
  CsvSample sample{.delimiter = dialect.delimiter, .first_line = last_comment + 1};
  if (last_comment > 0) {
    dialect.ignored.push_back({1, last_comment - 1});
    try {
      for_each_record(path, dialect, [&](const Record& record) {
        sample.comment = record;
        return false;
      });
    } catch (const QuoteError&) {
      // Then it is no header.
    }
    dialect.ignored.push_back({last_comment, last_comment});
  }
  sample.rows = read_rows(path, dialect, first_fault);
  return sample;
}

/// How well a delimiter explains the rows. Greater is better, member by member.
using Merit = std::tuple<bool, bool, bool, bool, std::size_t>;

/// Also sets the sample's width.
Merit judge(CsvSample& sample) {
  struct Tally {
    std::size_t numbers = 0;
    std::size_t rows = 0;
  };
  std::map<std::size_t, Tally> by_width;
  for (const Record& row : sample.rows) {
    Tally& tally = by_width[row.size()];
    ++tally.rows;
    for (std::size_t i = 0; i < row.size(); ++i) tally.numbers += is_numeric(row[i]) ? 1 : 0;
  }
  Tally best;
  for (const auto& [width, tally] : by_width) {
    if (std::tie(tally.numbers, tally.rows) < std::tie(best.numbers, best.rows)) continue;
    best = tally;
    sample.width = width;
  }
  if (sample.width < 2) return {};
  const bool numbers = best.numbers > 0;
  const bool majority = 2 * best.rows >= sample.rows.size();
  // Spaces also occur in titles, in names and after other delimiters.
  return {numbers && majority, majority, numbers, sample.delimiter != ' ', best.rows};
}

}  // namespace

bool is_numeric(std::string_view field) {
  const Cell::Kind kind = parse_cell(field).kind;
  return kind == Cell::Kind::number || (kind == Cell::Kind::text && resembles_number(field));
}

CsvSample take_sample(const std::filesystem::path& path, const CsvOptions& options) {
  // The comma comes late because it also occurs inside numbers and names.
  const std::string candidates = options.delimiter ? std::string(1, *options.delimiter) : "\t;, ";
  std::optional<std::pair<Merit, CsvSample>> best;
  std::exception_ptr failure;
  for (const char delimiter : candidates) {
    CsvSample sample = read_sample(path, {delimiter, true, options.ignore_lines}, failure);
    if (sample.rows.empty()) continue;
    const Merit merit = judge(sample);
    const bool one_column = best && merit == Merit() && best->first == Merit();
    if (!best || merit > best->first || (one_column && delimiter == ',')) {
      best.emplace(merit, std::move(sample));
    }
  }
  if (!best && failure) std::rethrow_exception(failure);
  if (!best) fail(path, "the file has only blank rows and comments");
  return std::move(best->second);
}

NumberStyle infer_number_style(const std::filesystem::path& path, const CsvSample& sample,
                               const CsvOptions& options) {
  if (options.decimal) return {.decimal_comma = *options.decimal == ',', .thousands = true};
  if (sample.delimiter == ',') return {};
  bool commas = false;
  // For each column: whether it has a number with no mark, and the first one like 1.234.
  std::vector<bool> whole(sample.width);
  std::vector<const Record*> doubtful(sample.width);
  for (const Record& row : sample.rows) {
    for (std::size_t i = 0; row.size() == sample.width && i < row.size(); ++i) {
      if (parse_cell(row[i]).kind != Cell::Kind::number) {
        commas =
            commas || (parse_cell(row[i], {.decimal_comma = true}).kind == Cell::Kind::number &&
                       !groups_thousands(row[i], ','));
      } else if (row[i].find('.') == std::string_view::npos) {
        whole[i] = true;
      } else if (!groups_thousands(row[i], '.')) {
        return {};
      } else if (doubtful[i] == nullptr) {
        doubtful[i] = &row;
      }
    }
  }
  // Semicolons are what the countries with decimal commas use.
  for (std::size_t i = 0; !commas && i < sample.width; ++i) {
    if (doubtful[i] == nullptr || !(whole[i] || sample.delimiter == ';')) continue;
    fail(line_place(path, doubtful[i]->line),
         "the point in {} may mark decimals or group thousands; pass --decimal point or --decimal "
         "comma to say what marks decimals",
         excerpt((*doubtful[i])[i]));
  }
  return {.decimal_comma = commas};
}

}  // namespace gplvm::io
