#include <sys/stat.h>

#include "io/file_test.hpp"

namespace gplvm::test {
namespace {

namespace fs = std::filesystem;
using Write = FileTest;

const Numbers kValues = {0.1, -1e-300, 99, 1.0 / 3, 5e-324, 99};
/// Two of the three columns, so that the stride matters.
Table sample() { return {.data = MatrixView<const double>(kValues.data(), 2, 2, 3)}; }

TEST_F(Write, BothFormatsKeepEveryBit) {
  for (const char* name : {"t.csv", "t.npy"}) {
    write_table(name, sample());
    EXPECT_EQ(numbers(read_table(name)), numbers(sample())) << name;
  }
  EXPECT_EQ(files_here(), 2);
}

TEST_F(Write, NpyKeepsTheTypeAndAlignsTheValues) {
  const std::vector<float> values = {1, 2};
  write_table("t.npy", {.data = MatrixView<const float>(values.data(), 1, 2)});
  EXPECT_TRUE(mentions(contents("t.npy"), {"'descr': '<f4'", "'shape': (1, 2)"}));
  EXPECT_EQ(fs::file_size("t.npy") % 64, 8U);
}

TEST_F(Write, CsvCarriesNamesAndLabels) {
  Table table = sample();
  table.column_names = {"a,b", "c"};
  table.labels = {{"", {"16", " \"é\"\n"}}};
  write_table("t.csv", table);
  const Table back = read_table("t.csv");
  EXPECT_EQ(back.column_names, table.column_names);
  EXPECT_EQ(back.labels, table.labels);
}

TEST_F(Write, TextIsNeverAFormula) {
  Table table = sample();
  table.labels = {{"=n", {"@x", "-1"}}, {"m", {"+a", "\t-2+3"}}};
  write_table("t.csv", table);
  EXPECT_TRUE(mentions(contents("t.csv"), {"\"'=n\"", "\"'@x\"", "\"-1\"", "'+a", "'\t-2+3"}));
}

TEST_F(Write, BadArgumentsWriteNothing) {
  EXPECT_TRUE(mentions(refusal([] { write_table("t.txt", sample()); }), {"t.txt", ".csv or .npy"}));
  Table table = sample();
  table.labels = {{"short", {"x"}}};
  EXPECT_THROW(write_table("t.csv", table), InvalidArgument);
  EXPECT_EQ(files_here(), 0);
}

TEST_F(Write, ReplacingKeepsLinksAndPermissions) {
  const auto owner_only = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(put("real.csv", "old"), owner_only);
  fs::create_symlink("real.csv", "link.csv");
  write_table("link.csv", sample());
  EXPECT_TRUE(fs::is_symlink("link.csv"));
  EXPECT_EQ(read_table("real.csv").rows(), 2);
  EXPECT_EQ(fs::status("real.csv").permissions(), owner_only);
}

TEST_F(Write, CheckWritableExplainsAndLeavesNothing) {
  check_writable("new.npz");
  EXPECT_EQ(files_here(), 0);
  EXPECT_TRUE(mentions(refusal([] { check_writable("no/m.npz"); }), {"no/m.npz", "No such"}));
  fs::create_directory("folder");
  EXPECT_TRUE(mentions(refusal([] { check_writable("folder"); }), {"is a folder"}));
  ASSERT_EQ(mkfifo("pipe", 0600), 0);
  EXPECT_TRUE(mentions(refusal([] { check_writable("pipe"); }), {"not a regular file"}));
}

}  // namespace
}  // namespace gplvm::test
