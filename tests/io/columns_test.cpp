#include "io/file_test.hpp"

namespace gplvm::test {
namespace {

using Columns = FileTest;
using Labels = std::vector<LabelColumn>;
using Places = std::vector<Index>;

Table choose(const ColumnChoice& choice) {
  return read_table(put("t.csv", "id,a,b,mixed,c\nx,1,007,?,3\ny,4,5,2,6\n"), {.columns = choice});
}

/// Matching reads only these members.
Model with_columns(const Strings& names) {
  return {.latent_mean = Matrix(2, 1),
          .offset = Numbers(names.size()),
          .column_names = names,
          .labels = {{"id", {"7", "8"}}}};
}

TEST_F(Columns, AreKeptDroppedOrCarriedAlong) {
  const LabelColumn ids{"id", {"x", "y"}};
  Table table = choose({.drop = {"mixed"}, .labels = {"3"}});
  EXPECT_EQ(table.labels, (Labels{ids, {"b", {"007", "5"}}}));
  EXPECT_EQ(numbers(table), (Numbers{1, 3, 4, 6}));
  table = choose({.keep = {"c", "A"}});
  EXPECT_EQ(table.column_names, (Strings{"a", "c"}));
  EXPECT_EQ(table.labels.at(0), ids);
  table = choose({.keep = {"a:5"}, .drop = {"id", "b:mixed"}});
  EXPECT_EQ(table.column_names, (Strings{"a", "c"}));
  EXPECT_TRUE(table.labels.empty());
}

TEST_F(Columns, WrongRequestsAreExplained) {
  for (const std::string request : {"z", "6", "0", "c:a", "a:", ""}) {
    EXPECT_TRUE(mentions(refusal([&] { choose({.drop = {request}}); }),
                         {"t.csv", "--drop \"" + request + "\"", "1 to 5"}));
  }
  EXPECT_TRUE(mentions(refusal([] { choose({.keep = {"id"}}); }), {"\"x\" is not a number"}));
}

TEST_F(Columns, TriplesAreChosenById) {
  const Table table = read_table(put("t.csv", "u,f,r\n1,30,4\n1,10,5\n2,20,3\n2,10,1\n"),
                                 {.columns = {.drop = {"30"}}, .triples = {"u", "f", "r"}});
  EXPECT_EQ(table.column_names, (Strings{"10", "20"}));
  const auto sparse = std::get<SparseView>(table.data.values);
  EXPECT_EQ(Numbers(sparse.values.begin(), sparse.values.end()), (Numbers{5, 1, 3}));
}

TEST_F(Columns, NamesMatchInAnyOrderCaseOrUnicodeForm) {
  const Model model = with_columns({"x", "X", "Größe", "é", "x"});
  EXPECT_EQ(match_columns(model, Strings{"X", "e\u0301", "x", "GRÖSSE ", "x"}),
            (Places{2, 0, 3, 1, 4}));
  EXPECT_EQ(match_columns(with_columns({"b"}), Strings{"a", "b"}, true), Places{1});
  EXPECT_TRUE(mentions(refusal<InvalidArgument>([] {
                         match_columns(with_columns({"a", "b"}), Strings{"a", "c"});
                       }),
                       {"no column \"c\"", "\"b\" is absent"}));
}

TEST_F(Columns, NewRowsComeInTheModelsOrder) {
  const Model model = with_columns({"a", "b", "c"});
  const MatchedTable matched = read_table_for(model, put("t.csv", "b,ID,c,a\n2,9,3,1\n"));
  EXPECT_EQ(numbers(matched.table), (Numbers{1, 2, 3}));
  EXPECT_EQ(matched.table.labels, (Labels{{"ID", {"9"}}}));
  EXPECT_EQ(select_columns(matched.table, matched.file_order).column_names,
            (Strings{"b", "c", "a"}));
  EXPECT_THROW(select_columns(matched.table, Places{0, 0}), InvalidArgument);
}

TEST_F(Columns, TrainingRowsMustKeepTheirOrder) {
  const auto read = [](std::string_view text) {
    return read_table_for(with_columns({"a"}), put("t.csv", text), {.training_rows = true});
  };
  EXPECT_EQ(read("id,a\n7.0,1\n8.0,2\n").table.rows(), 2);
  EXPECT_TRUE(mentions(refusal([&] { read("id,a\n8,1\n7,2\n"); }), {"row 1 is \"8\"", "order"}));
}

}  // namespace
}  // namespace gplvm::test
