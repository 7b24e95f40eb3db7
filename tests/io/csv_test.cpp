#include <cmath>
#include <random>

#include "io/file_test.hpp"
#include "io/gzip.hpp"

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
           "\n,\na,b\n\n1.5,-2\n  \n3,40\n,\n\n",
           "   a    b\n 1.5   -2 \n   3 \t 40\n",
           "# a b\n1.5 -2\n3 40\n",
           "# made today\n# a,b\n1.5,-2\n3,40\n",
           "# a 5\" disk, 2 of 3\na,b\n1.5,-2\n3,40\n",
           "My \"best\" data\n\na,b\n1.5,-2\n3,40\n",
           "Run 1, 2020\na;b\n1,5;-2\n3;40\n",
           "My data,\n,\na,b\n1.5,-2\n3,40\n",
           ",Size\na,b\n1.5,-2\n3,40\n",
           "sep=;\na;b\n1.5;−2\n3;40\n",
           "a,b\n1.5,-2,\n3,40,\n",
           "a,b,\n1.5,-2\n3,40\n",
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
       {"0,1,2\n4,5,6\n", "id,2001,2002\nx,5,6\n", ",2001,2002\n4,5,6\n", "1.5x,2,3\n4,5,6\n",
        "400,410,420\n4,9,6\n", "1,2,4,8,9,12,20\n4,9,6,1,2,3,3\n", "x,NA,NA\ny,1,2\n"}) {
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
       {"1,500", "12%", "$3", "1 234", "1,234.5", "(3)", "–2", "3 kg", "1.5kg", "1.5D+03", "5-"}) {
    EXPECT_TRUE(mentions(error("a;b\n1;" + value + "\n2;" + value + "\n"),
                         {"line 2, column 2", value, "--labels b"}));
  }
}

TEST_F(Csv, DecimalCommasAreReadWhereTheyAreSure) {
  EXPECT_EQ(numbers(read("1,5;2\n3;4,5\n")), (Numbers{1.5, 2, 3, 4.5}));
  for (const char* text : {"a;b\n1,500;2\n", "a;b\n1,5;2.5\n", "a,b\n\"1,5\",2\n", "a;b\n1.234;2\n",
                           "a\tb\n1.234\t2\n987\t3\n", "1.234,5;2.345,6\n1.234,5;2.345,6\n"}) {
    EXPECT_TRUE(mentions(error(text), {"line", "--"})) << text;
  }
  EXPECT_TRUE(mentions(error("a;b\n1,500;2\n"), {"--decimal comma", "--decimal point"}));
  EXPECT_TRUE(mentions(error("a,b\n1,x\n2,\"1,5\"\n"), {"line 2", "line 3"}));
  const char* both = "a;b\n1,500;-2.250\n";
  EXPECT_EQ(numbers(read(both, {.decimal = ','})), (Numbers{1.5, -2250}));
  EXPECT_EQ(numbers(read(both, {.decimal = '.'})), (Numbers{1500, -2.25}));
  EXPECT_TRUE(mentions(error("a;b\n1.23;2\n", {.decimal = ','}), {"\"1.23\""}));
}

TEST_F(Csv, RowNamesWithoutAHeaderFieldAreLabels) {
  for (const char* text : {"\"a\" \"b\"\n\"1\" 0.5 2\n\"2\" 3 4\n", "a\tb\nx\t0.5\t2\ny\t3\t4\n"}) {
    const Table table = read(text);
    EXPECT_EQ(table.column_names, (Strings{"a", "b"}));
    EXPECT_EQ(numbers(table), (Numbers{0.5, 2, 3, 4}));
    EXPECT_EQ(table.labels.size(), 1U);
  }
  // Here the further field comes from a decimal comma.
  EXPECT_TRUE(mentions(error("id,x\na,1,5\nb,2,5\n"), {"line 2", "number of fields"}));
}

TEST_F(Csv, IgnoredLinesMayHoldAnything) {
  const char* text = "\"open\r\na,b\r\nkg,m\r\n1,2\r\n3,4\r\nthe end\r\n";
  EXPECT_EQ(numbers(read(text, {.ignore_lines = {{6, 9}, {1, 1}, {3, 3}}})), (Numbers{1, 2, 3, 4}));
  EXPECT_TRUE(mentions(error(text, {.ignore_lines = {{1, 1}}}), {"line 3", "--ignore-lines 3"}));
  EXPECT_TRUE(mentions(error(text, {.ignore_lines = {{1, 1}, {3, 3}}}), {"--ignore-lines 6"}));
}

TEST_F(Csv, AnEmptyRowNeverShiftsUnlabelledRows) {
  const char* text = "a,b\n1,2\n,\n3,4\n";
  EXPECT_TRUE(mentions(error(text), {"line 3", "--empty-rows"}));
  EXPECT_EQ(read(text, {.keep_empty_rows = false}).rows(), 2);
  EXPECT_TRUE(std::isnan(numbers(read(text, {.keep_empty_rows = true})).at(2)));
  EXPECT_EQ(read("id,a\nx,2\n,\ny,4\n").rows(), 2);
}

TEST_F(Csv, DamagedGzipIsRefused) {
  const std::string whole = contents(put_gzipped("t.csv.gz", "a,b\n1,2\n3,4\n"));
  EXPECT_EQ(numbers(read(whole)), (Numbers{1, 2, 3, 4}));
  for (std::size_t size = 2; size < whole.size(); ++size) {
    EXPECT_TRUE(mentions(error(whole.substr(0, size)), {"t.csv", "truncated"})) << size;
  }
  std::string flipped = whole;
  flipped[whole.size() - 5] ^= 1;
  EXPECT_TRUE(mentions(error(flipped), {"t.csv", "corrupt"}));
}

TEST_F(Csv, InputPastALimitIsRefused) {
  // Gzip streams can be joined, which makes a large one cheaply.
  const auto repeated = [](const std::string& start, char filler, std::uint64_t bytes) {
    std::string file = contents(put_gzipped("part.gz", start));
    const std::string part = contents(put_gzipped("part.gz", std::string(1 << 20, filler)));
    for (std::uint64_t size = 0; size <= bytes; size += 1 << 20) file += part;
    return file;
  };
  EXPECT_TRUE(mentions(error(repeated("a,b\n1,", '7', kMaxLineBytes)), {"line 2", "64 MiB"}));
  EXPECT_TRUE(mentions(error(repeated("a,b\n1,2\n", '\n', kAlwaysUnpackedBytes)), {"256 MiB"}));
  std::string essay = "note,a\n" + std::string(1 << 17, 'x') + ",1\n";
  for (int row = 0; row < 1000; ++row) essay += "y,2\n";
  EXPECT_TRUE(mentions(error(essay), {"\"note\"", "too long", "--drop"}));
}

TEST_F(Csv, LinesAreCountedAsAnEditorDoes) {
  EXPECT_TRUE(mentions(error("n,a\r\n\r\n\"x\r\ny\",1\r\nz,?\r\n"), {"line 5, column 2"}));
  EXPECT_TRUE(mentions(error("n,a\nw,1\r\nx,2\ny,3\rv,4\nz,?\n"), {"line 6, column 2"}));
  // The middle of this text looks like a row.
  EXPECT_EQ(read("n,a\nw,1\n\"x\ny,2\nz\",3\n").rows(), 2);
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
  EXPECT_TRUE(mentions(error("My data\n1,2\n3,4\n"), {"line 2", "title", "--ignore-lines 1"}));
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
