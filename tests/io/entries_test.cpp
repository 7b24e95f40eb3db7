#include <cmath>

#include "io/file_test.hpp"

namespace gplvm::test {
namespace {

using Entries = FileTest;

const std::string kRatings =
    "time,film,user,stars\n"
    "soon,07,ann,4.5\n"
    "12,\"Up, again\",2,1\n"
    "13,7,ann,3\n"
    "14,07,2,0\n";
const Strings kFields = {"user", "film", "stars"};

std::string error(std::string_view text, const EntryOptions& options = {}) {
  return refusal([&] { read_triples(put("t.csv", text), options); });
}

TEST_F(Entries, IdsAreTextInOrderOfAppearance) {
  for (const Strings& fields : {kFields, Strings{"3", "2", "4"}}) {
    const SparseTable table = read_triples(put("t.csv", kRatings), {fields});
    EXPECT_EQ(table.row_ids, (LabelColumn{"user", {"ann", "2"}}));
    EXPECT_EQ(table.column_names, (Strings{"07", "Up, again", "7"}));
    EXPECT_EQ(table.data, (SparseMatrix{3, {0, 2, 4}, {0, 2, 0, 1}, {4.5, 3, 0, 1}}));
  }
}

TEST_F(Entries, CsvOptionsAndMissingValuesApply) {
  const SparseTable table =
      read_triples(put("t.csv", "5;9;1,5\n6;9;NA\n"), {.csv = {.decimal = ','}});
  EXPECT_EQ(table.row_ids, (LabelColumn{"row", {"5", "6"}}));
  EXPECT_EQ(table.data.values.at(0), 1.5);
  EXPECT_TRUE(std::isnan(table.data.values.at(1)));
}

TEST_F(Entries, GivenIdsFixTheOrder) {
  EntryOptions options{.fields = kFields, .column_ids = {"7", "unseen", "07"}};
  EXPECT_TRUE(mentions(error(kRatings, options),
                       {"t.csv, line 3, column 2", "\"Up, again\" is unknown", "--skip-unknown"}));
  options.skip_unknown = true;
  options.row_ids = {"2", "bo", "ann"};
  const SparseTable table = read_triples("t.csv", options);
  EXPECT_EQ(table.data, (SparseMatrix{3, {0, 1, 1, 3}, {2, 0, 2}, {0, 3, 4.5}}));
  EXPECT_EQ(table.skipped, 1);
  options.row_ids = {"bo"};
  EXPECT_TRUE(mentions(error(kRatings, options), {"t.csv", "no line"}));
}

TEST_F(Entries, ARowOutlivesItsSkippedEntries) {
  const SparseTable table = read_triples(
      put("t.csv", kRatings), {.fields = kFields, .column_ids = {"7"}, .skip_unknown = true});
  EXPECT_EQ(table.data.row_starts, (std::vector<Index>{0, 1, 1}));
}

TEST_F(Entries, FaultsNameTheirPlace) {
  const auto with = [](const std::string& line) { return error(kRatings + line, {kFields}); };
  EXPECT_TRUE(mentions(with("1,07,ann,2\n"), {"t.csv, line 6", "line 2", "\"ann\"", "\"07\""}));
  EXPECT_TRUE(mentions(with("1,8,ann,good\n"), {"line 6, column 4", "\"good\" is not a number"}));
  EXPECT_EQ(with("1,8,ann,good\n").find("--labels"), std::string::npos);
  EXPECT_TRUE(mentions(with("1,8,ann,inf\n"), {"line 6, column 4", "not finite"}));
  EXPECT_TRUE(mentions(with("1,8,,2\n"), {"line 6, column 3", "row id is empty"}));
  EXPECT_TRUE(mentions(with("1,\xFF,ann,2\n"), {"line 6, column 2", "UTF-8"}));
  EXPECT_TRUE(mentions(with("1,8\n"), {"line 6", "number of fields"}));
  EXPECT_TRUE(mentions(error(kRatings, {{"user", "movie", "4"}}), {"--triples \"movie\""}));
  EXPECT_TRUE(mentions(error(kRatings, {{"user", "3", "4"}}), {"column 3 twice"}));
  EXPECT_TRUE(mentions(error("a,b\n1,2\n"), {"--triples \"3\"", "from 1 to 2"}));
  EXPECT_TRUE(mentions(error("a,b,c\n"), {"no rows"}));
  EXPECT_TRUE(mentions(refusal([] { read_triples(put("t.npy", "x")); }), {"t.npy", "CSV"}));
}

TEST_F(Entries, PairsKeepTheirOrderAndTellAHeaderFromIds) {
  const EntryOptions options{.row_ids = {"ann", "bo"}, .column_ids = {"Up", "Heat"}};
  for (const std::string header : {"", "user,film\n"}) {
    const Pairs pairs = read_pairs(put("p.csv", header + "bo,Up\nann,Heat\nbo,Up\n"), options);
    ASSERT_EQ(pairs.positions.size(), 3U);
    EXPECT_EQ(pairs.positions[0].row, 1);
    EXPECT_EQ(pairs.positions[1].column, 1);
    EXPECT_EQ(pairs.ids.at(1),
              (LabelColumn{header.empty() ? "column" : "film", {"Up", "Heat", "Up"}}));
  }
  EXPECT_TRUE(mentions(refusal([&] { read_pairs(put("p.csv", "cy,Up\nbo,Up\n"), options); }),
                       {"p.csv, line 1, column 1", "\"cy\" is unknown"}));
}

}  // namespace
}  // namespace gplvm::test
