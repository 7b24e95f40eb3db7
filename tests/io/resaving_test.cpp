// Seeded property tests: a random table, saved in a random way, is read exactly or refused.
#include <algorithm>
#include <cmath>
#include <random>

#include "io/file_test.hpp"
#include "io/gzip.hpp"

namespace gplvm::test {
namespace {

using Resaving = FileTest;
constexpr unsigned kSeeds = 1500;

class SavedTable {
 public:
  explicit SavedTable(unsigned seed, std::size_t fewest_rows = 3) : engine_(seed) {
    const std::size_t cols = 2 + below(6);
    for (std::size_t d = 0; d < cols; ++d) names.push_back(word() + std::to_string(d));
    if (one_in(2)) labels.push_back({header_ ? "id" : "column_1"});
    for (std::size_t n = 0, rows = fewest_rows + below(12); n < rows; ++n) {
      if (!labels.empty()) labels[0].values.push_back(word());
      for (std::size_t d = 0; d < cols; ++d) {
        // Sixty-fourths have six decimals. The first column is full, so no row is empty.
        const double value = (static_cast<double>(below(200000)) - 100000) / 64;
        values.push_back(d > 0 && n > 0 && one_in(6) ? NAN : value);
        cells_.push_back(spell(values.back()));
      }
    }
  }

  /// Spoils one cell, as a slip of the finger would.
  void mistype() {
    std::string& cell = cells_[below(cells_.size())];
    cell = pick({"o" + cell, cell + "x", "1..5", "?", "--3"});
  }

  std::string save() {
    std::string text = one_in(4) ? "\xEF\xBB\xBF" : "";
    if (header_ && one_in(3)) text += pick({"Results", "# by \"me\", 2 May"}) + end_ + end_;
    if (header_) text += row(labels.empty() ? "" : "id", names.data());
    for (std::size_t n = 0; n < values.size() / names.size(); ++n) {
      text += row(labels.empty() ? "" : labels[0].values[n], &cells_[n * names.size()]);
      if (one_in(10)) text += end_;
    }
    if (one_in(3)) text.resize(text.size() - end_.size());
    shown = text;
    return one_in(4) ? put_gzipped("t.gz", text) : put("t.csv", text);
  }

  bool has_header() const { return header_; }

  Strings names;
  std::vector<LabelColumn> labels;
  Numbers values;
  std::string shown;

 private:
  std::size_t below(std::size_t count) { return engine_() % count; }
  bool one_in(std::size_t count) { return below(count) == 0; }
  std::string pick(const Strings& choices) { return choices[below(choices.size())]; }
  std::string word() { return pick({"a", "B c", "é", "x,y", "p;q", "say \"z\"", "two\nlines"}); }

  std::string spell(double value) {
    if (std::isnan(value)) return pick({"", "NA", "NaN", "null"});
    std::string text = std::to_string(value);
    if (decimal_comma_) std::ranges::replace(text, '.', ',');
    return text;
  }

  std::string field(const std::string& text) {
    const bool plain = text.find_first_of(std::string("\"\n") + delimiter_) == std::string::npos &&
                       !(text.empty() && delimiter_ == ' ');
    if (plain && !quote_all_) return text;
    std::string quoted = "\"";
    for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
    return quoted + '"';
  }

  std::string row(const std::string& label, const std::string* cells) {
    std::string line = label.empty() ? "" : field(label) + delimiter_;
    for (std::size_t d = 0; d < names.size(); ++d) {
      line += std::string(padded_ ? below(3) : 0, ' ') + field(cells[d]);
      if (d + 1 < names.size() || trailing_delimiter_) line += delimiter_;
    }
    return line + end_;
  }

  std::mt19937 engine_;
  char delimiter_ = pick({",", ";", "\t", " "})[0];
  std::string end_ = pick({"\n", "\r\n", "\r"});
  bool header_ = !one_in(4);
  bool decimal_comma_ = (delimiter_ == ';' || delimiter_ == '\t') && one_in(2);
  bool quote_all_ = one_in(4);
  bool padded_ = one_in(3);
  bool trailing_delimiter_ = one_in(5);
  Strings cells_;
};

TEST_F(Resaving, EverySavingIsReadExactly) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    // A few are long enough for several chunks and threads.
    SavedTable saved(seed, seed % 100 == 0 ? 15000 : 3);
    const std::string path = saved.save();
    SCOPED_TRACE("seed " + std::to_string(seed) + ":\n" + saved.shown.substr(0, 2000));
    Table table;
    const std::string message = refusal([&] { table = read_table(path); });
    if (table.storage == nullptr) {
      // The one doubt allowed, and the option that it names has to settle it.
      ASSERT_FALSE(saved.has_header()) << message;
      ASSERT_TRUE(mentions(message, {"--header no"}));
      table = read_table(path, {.csv = {.header = false}});
    }
    ASSERT_EQ(table.column_names, saved.has_header() ? saved.names : Strings());
    ASSERT_EQ(table.labels, saved.labels);
    ASSERT_TRUE(std::ranges::equal(numbers(table), saved.values, [](double left, double right) {
      return left == right || (std::isnan(left) && std::isnan(right));
    }));
  }
}

TEST_F(Resaving, AnyOneMistypedCellIsRefused) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    SavedTable saved(seed);
    saved.mistype();
    const std::string path = saved.save();
    ASSERT_TRUE(mentions(refusal([&] { read_table(path); }), {path + ", line "}))
        << "seed " << seed << ":\n"
        << saved.shown;
  }
}

}  // namespace
}  // namespace gplvm::test
