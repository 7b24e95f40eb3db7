#include <cmath>
#include <random>

#include "io/file_test.hpp"

namespace gplvm::test {
namespace {

using Csv = FileTest;
using Labels = std::vector<LabelColumn>;

Table read(std::string_view text, const CsvOptions& csv = {}) {
  return read_table(put("t.csv", text), {.csv = csv});
}

std::string error(std::string_view text, const CsvOptions& csv = {}) {
  return refusal([&] { read(text, csv); });
}

TEST_F(Csv, EverySpellingGivesTheSameTable) {
  for (const char* text : {
           "a,b\n1.5,-2\n3,40\n",
           "a,b\n1.5,-2\n3,40",
           "\xEF\xBB\xBF\"a\",b\r\n1.5,-2\r\n3,40\r\n",
           "a,b\r1.5,-2\r3,40\r",
           "a\tb\n1.5\t-2\n3\t40\n",
           "\"a\";\"b\"\n\"1.5\";\"-2\"\n3;\" 40 \"\n",
           "\n,\na,b\n\n1.5,-2\n,\n  \n3,40\n\n",
           "a, b\n +1.5 , -2.\n3e0, .4E+2\n",
           "a,b,\n1.5,-2,\n3,40,\n",
           ",a,b\n,1.5,-2\n,3,40\n",
       }) {
    SCOPED_TRACE(text);
    const Table table = read(text);
    EXPECT_EQ(table.column_names, (Strings{"a", "b"}));
    EXPECT_EQ(numbers(table), (Numbers{1.5, -2, 3, 40}));
    EXPECT_TRUE(table.labels.empty());
  }
}

TEST_F(Csv, NeedsNoHeader) {
  const Table table = read("1.5,2\n3,4\n");
  EXPECT_TRUE(table.column_names.empty());
  EXPECT_EQ(numbers(table), (Numbers{1.5, 2, 3, 4}));
  EXPECT_EQ(numbers(read("7\n8\n")), (Numbers{7, 8}));
  EXPECT_EQ(read("1.5,2,cat\n3,4,cat\n").labels, (Labels{{"column_3", {"cat", "cat"}}}));
}

TEST_F(Csv, AsksWhetherADoubtfulFirstRowIsAHeader) {
  for (const char* text :
       {"0,1,2\n4,5,6\n", "id,2001,2002\nx,5,6\n", ",2001,2002\n4,5,6\n", "1.5x,2,3\n4,5,6\n"}) {
    EXPECT_TRUE(mentions(error(text), {"t.csv, line 1", "--header"})) << text;
  }
  EXPECT_EQ(read("0,1,2\n4,5,6\n", {.header = true}).rows(), 1);
  EXPECT_EQ(read("0,1,2\n4,5,6\n", {.header = false}).rows(), 2);
}

TEST_F(Csv, DelimiterIsNotConfusedByOtherPunctuation) {
  EXPECT_EQ(read("a;x,b\n1,2\n").column_names, (Strings{"a;x", "b"}));
  EXPECT_EQ(read("a, mm;b, mm\n1;2\n").column_names, (Strings{"a, mm", "b, mm"}));
  EXPECT_EQ(read("n;m,b\np;q,2\n", {.delimiter = ','}).cols(), 1);
}

TEST_F(Csv, MissingValuesAreNaNOrNamed) {
  for (const std::string word : {"", "NA", "nan", "NaN", "null", "NULL", "N/A", "#N/A", "\"\""}) {
    const Numbers values = numbers(read("a,b\n1," + word + "\n3,4\n"));
    EXPECT_TRUE(std::isnan(values.at(1))) << word;
    EXPECT_TRUE(mentions(refusal([] { read_table("t.csv", {.allow_missing = false}); }),
                         {"t.csv, line 2, column 2 (\"b\")", "missing"}));
  }
}

TEST_F(Csv, UnnamedFirstColumnIsALabel) {
  const Table table = read(",a\n1,0.5\n16,1.5\n32 TE,2.5\n");
  EXPECT_EQ(table.labels, (Labels{{"", {"1", "16", "32 TE"}}}));
  EXPECT_EQ(numbers(table), (Numbers{0.5, 1.5, 2.5}));
  EXPECT_EQ(read(",0,1\n0,5,6\n1,7,8\n").column_names, (Strings{"0", "1"}));
  EXPECT_EQ(read(",Unnamed: 0,a\n0,0,6\n1,1,8\n").cols(), 1);
}

TEST_F(Csv, TextColumnsAreLabels) {
  const Table table = read("id,a,note\n35_01,1,NA\n2020-01-31,2,\"é, \"\"q\"\"\nnext\"\n");
  EXPECT_EQ(table.labels,
            (Labels{{"id", {"35_01", "2020-01-31"}}, {"note", {"NA", "é, \"q\"\nnext"}}}));
  EXPECT_EQ(table.column_names, Strings{"a"});
}

TEST_F(Csv, OneMistypedNumberNeverMakesLabels) {
  EXPECT_TRUE(mentions(error("a,b\n1,2\n3,4o\n5,6\n"),
                       {"t.csv, line 3, column 2 (\"b\")", "\"4o\"", "--labels b"}));
  EXPECT_TRUE(mentions(error("a,b c\n1,o2\n3,4\n"), {"line 2, column 2", "\"o2\"", "--labels 2"}));
  std::string long_file = "a,b\n";
  for (int i = 0; i < 30000; ++i) long_file += "1,x\n";
  EXPECT_TRUE(mentions(error(long_file + "1,2\n"), {"line 30002", "--labels b"}));
}

TEST_F(Csv, NumbersInAnotherSpellingNeverMakeLabels) {
  for (const std::string value :
       {"1,5", "12%", "$3", "1 234", "1,234.5", "(3)", "−2", "3 kg", "1.5kg", "1.5D+03", "5-"}) {
    EXPECT_TRUE(mentions(error("a;b\n1;" + value + "\n2;" + value + "\n"),
                         {"line 2, column 2", value, "--labels b"}));
  }
}

TEST_F(Csv, DecimalCommasNeedTheOption) {
  EXPECT_TRUE(mentions(error("a;b\n1,5;2\n"), {"--decimal-comma"}));
  EXPECT_EQ(numbers(read("1,5;2\n3;4,5\n", {.decimal_comma = true})), (Numbers{1.5, 2, 3, 4.5}));
  EXPECT_TRUE(mentions(error("a;b\n1.234;2\n", {.decimal_comma = true}), {"\"1.234\""}));
}

TEST_F(Csv, LabelsAreChosenByNameOrNumber) {
  const char* text = "a,b,c\n1,007,3\nx,5,6\n";
  const Table table = read(text, {.labels = {"a", "2"}});
  EXPECT_EQ(table.labels, (Labels{{"a", {"1", "x"}}, {"b", {"007", "5"}}}));
  EXPECT_EQ(numbers(table), (Numbers{3, 6}));
  EXPECT_TRUE(mentions(error(text, {.labels = {"z"}}), {"--labels \"z\"", "1 to 3"}));
}

TEST_F(Csv, LinesAreCountedAsAnEditorDoes) {
  EXPECT_TRUE(mentions(error("n,a\r\n\r\n\"x\r\ny\",1\r\nz,?\r\n"), {"line 5, column 2"}));
  EXPECT_TRUE(mentions(error("n,a\r\rx,1\rz,?\r"), {"line 4, column 2"}));
}

TEST_F(Csv, FaultsAreExplained) {
  using namespace std::string_view_literals;
  EXPECT_TRUE(mentions(error(""), {"t.csv", "empty"}));
  EXPECT_TRUE(mentions(error("\n\n"), {"blank"}));
  EXPECT_TRUE(mentions(error("a,b\n"), {"no rows"}));
  EXPECT_TRUE(mentions(error("a,b\nx,y\n"), {"no column holds numbers"}));
  EXPECT_TRUE(mentions(error("a,b\n1,2\n3\n"), {"line 3", "fields is 1"}));
  EXPECT_TRUE(mentions(error("My data,,\n1,2,5\n"), {"line 1", "title"}));
  EXPECT_TRUE(mentions(error("n,a\nx,1\ny,2\nTotal,3\n"), {"line 4", "total"}));
  EXPECT_EQ(read("n,a\nx,1\ny,2\nTotal,9\n").rows(), 3);
  EXPECT_TRUE(mentions(error("My data\na,b\n1,2\n"), {"line 2", "title"}));
  EXPECT_TRUE(mentions(error("a,b\n1,2\n3,\"4\n5,6\n"), {"line 3", "column 2", "quote"}));
  EXPECT_TRUE(mentions(error("a,b\n1,-inf\n"), {"line 2, column 2", "not finite"}));
  EXPECT_TRUE(mentions(error("a,b\n1,1e999\n"), {"not finite"}));
  EXPECT_TRUE(mentions(error("a,b\n1,caf\xE9\n"), {"line 2, column 2", "caf\\xe9", "UTF-8"}));
  EXPECT_TRUE(mentions(error("\xFF\xFEx\0,\0y\0"sv), {"UTF-16"}));
  EXPECT_TRUE(mentions(refusal([] { read_table("absent.csv"); }), {"absent.csv", "No such"}));
  EXPECT_TRUE(mentions(refusal([] { read_table("."); }), {"folder"}));
}

TEST_F(Csv, RandomTextIsReadOrRefused) {
  const Strings pieces = {"1", "2.5", "a", ",", ",", ";", "\t", "\n", "\n", "\r", "\"", " ", "NA"};
  std::mt19937 engine(1);
  for (int trial = 0; trial < 2000; ++trial) {
    std::string text;
    for (auto count = engine() % 14; count > 0; --count) text += pieces[engine() % pieces.size()];
    refusal([&] {
      const Table table = read(text);
      EXPECT_FALSE(numbers(table).empty()) << text;
      for (const auto& label : table.labels) EXPECT_EQ(std::ssize(label.values), table.rows());
    });
  }
}

}  // namespace
}  // namespace gplvm::test
