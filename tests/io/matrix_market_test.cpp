#include <algorithm>
#include <numeric>
#include <random>

#include "io/file_test.hpp"
#include "io/gzip.hpp"

namespace gplvm::test {
namespace {

namespace fs = std::filesystem;
using MatrixMarket = FileTest;

const std::string kBanner = "%%MatrixMarket matrix ";
const std::string kCounts =
    kBanner + "coordinate integer general\n%json: {\"a\": 1}\n\n3 2 3\n3 1 5\n1 2 7\n 2\t1 4\n";

Table read(const std::string& text, const ReadOptions& options = {.absent_is_zero = true}) {
  return read_table(put("t.mtx", text), options);
}

std::string error(const std::string& text) {
  return refusal([&] { read(text); });
}

SparseMatrix matrix_of(const Table& table) {
  const auto [pattern, values, absent_is_zero] = std::get<SparseView>(table.data.values);
  return {pattern.cols,
          {pattern.row_starts.begin(), pattern.row_starts.end()},
          {pattern.columns.begin(), pattern.columns.end()},
          {values.begin(), values.end()},
          absent_is_zero};
}

TEST_F(MatrixMarket, TheUserSaysWhatAnAbsentEntryIs) {
  EXPECT_TRUE(mentions(refusal([] { read(kCounts, {}); }), {"t.mtx", "--absent", "--transpose"}));
  EXPECT_EQ(matrix_of(read(kCounts)), (SparseMatrix{2, {0, 1, 2, 3}, {1, 0, 0}, {7, 4, 5}, true}));
  EXPECT_EQ(matrix_of(read_table(put_gzipped("t.gz", kCounts),
                                 {.absent_is_zero = false, .transpose = true})),
            (SparseMatrix{3, {0, 2, 3}, {1, 2, 0}, {4, 5, 7}, false}));
}

TEST_F(MatrixMarket, ReadsEveryRealForm) {
  EXPECT_EQ(
      numbers(read(kBanner + "array real general\r\n2 3\r\n1\r\n4\r\n2\r\n5\r\n3\r\n6e0", {})),
      (Numbers{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(numbers(read(kBanner + "ARRAY Real symmetric\n2 2\n1\n2\n3\n")), (Numbers{1, 2, 2, 3}));
  EXPECT_EQ(numbers(read(kBanner + "array real skew-symmetric\n3 3\n1\n2\n3\n")),
            (Numbers{0, -1, -2, 1, 0, -3, 2, 3, 0}));
  EXPECT_EQ(matrix_of(read(kBanner + "coordinate pattern symmetric\n2 2 2\n1 1\n2 1\n", {})),
            (SparseMatrix{2, {0, 2, 3}, {0, 1, 0}, {1, 1, 1}, true}));
}

TEST_F(MatrixMarket, FaultsAreExplained) {
  const std::string real = kBanner + "coordinate real general\n";
  EXPECT_TRUE(mentions(error("3 2 1\n1 1 1\n"), {"t.mtx, line 1", "starts like"}));
  EXPECT_TRUE(mentions(error(kBanner + "array complex general\n"), {"\"complex\""}));
  EXPECT_TRUE(mentions(error(real), {"truncated"}));
  EXPECT_TRUE(mentions(error(real + "2 2 2\n1 1 1\n"), {"truncated", "1 of its 2"}));
  EXPECT_TRUE(mentions(error(real + "2 2 1\n1 1 1\n2 2 1\n"), {"line 4", "more than"}));
  EXPECT_TRUE(mentions(error(real + "2 2 1\n0 1 1\n"), {"line 3", "row is \"0\"", "1 to 2"}));
  EXPECT_TRUE(mentions(error(real + "2 2 1\n1 1\n"), {"line 3", "fields"}));
  EXPECT_TRUE(mentions(error(real + "2 2 1\n1 1 1,5\n"), {"line 3", "\"1,5\""}));
  EXPECT_TRUE(mentions(error(real + "2 2 2\n1 2 1\n1 2 3\n"), {"line 4", "line 3", "column 2"}));
  EXPECT_TRUE(mentions(error(real + "2000000000 2 1\n1 1 1\n"), {"line 2", "limit"}));
  EXPECT_TRUE(mentions(refusal([] { read_table(put("t.csv", "a\n1\n"), {.transpose = true}); }),
                       {"--transpose", "Matrix Market"}));
}

TEST_F(MatrixMarket, AnyOrderOfEntriesGivesTheMatrixAndSoDoTriples) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 engine(seed);
    SparseMatrix expected{.cols = 1 + static_cast<Index>(engine() % 9), .absent_is_zero = false};
    EntryOptions ids{.csv = {.header = false}};
    Strings lines;
    for (int n = 0; n < 6; ++n) {
      ids.row_ids.push_back(std::to_string(n + 1));
      for (int d = 0; d < expected.cols; ++d) {
        if (n == 0) ids.column_ids.push_back(std::to_string(d + 1));
        if (n + d > 0 && engine() % 3 != 0) continue;
        expected.columns.push_back(d);
        expected.values.push_back(static_cast<double>(engine() % 100) / 4);
        lines.push_back(ids.row_ids[n] + " " + ids.column_ids[d] + " " +
                        std::to_string(expected.values.back()) + "\n");
      }
      expected.row_starts.push_back(std::ssize(lines));
    }
    std::ranges::shuffle(lines, engine);
    const std::string body = std::accumulate(lines.begin(), lines.end(), std::string());
    const std::string head = kBanner + "coordinate real general\n6 " +
                             std::to_string(expected.cols) + " " + std::to_string(lines.size());
    ASSERT_EQ(matrix_of(read(head + "\n" + body, {.absent_is_zero = false})), expected) << seed;
    ASSERT_EQ(read_triples(put("t.txt", body), ids).data, expected) << seed;
  }
}

TEST_F(MatrixMarket, TenxCellsBecomeRows) {
  fs::create_directory("new");
  put_gzipped("new/matrix.mtx.gz", kCounts);
  put_gzipped("new/barcodes.tsv.gz", "AC-1\nGT-1\n");
  put_gzipped("new/features.tsv.gz", "E1\tA\tGene\nE2\tB 1\tGene\nE3\tA\tGene\n");
  put("s1_matrix.mtx", kCounts);
  put("s1_barcodes.tsv", "AC-1\r\nGT-1\r\n");
  put("s1_genes.tsv", "E1,A\nE2,\"B 1\"\nE3,A\n");
  for (const char* path : {"new", "new/matrix.mtx.gz", ".", "s1_matrix.mtx"}) {
    const Table table = read_table(path);
    EXPECT_EQ(matrix_of(table), (SparseMatrix{3, {0, 2, 3}, {1, 2, 0}, {4, 5, 7}, true})) << path;
    EXPECT_EQ(table.column_names, (Strings{"A", "B 1", "A"}));
    EXPECT_EQ(table.labels.at(0), (LabelColumn{"barcode", {"AC-1", "GT-1"}}));
  }
  EXPECT_EQ(matrix_of(read_table("new", {.columns = {.keep = {"A"}}})),
            (SparseMatrix{2, {0, 1, 2}, {1, 0}, {5, 7}, true}));

  put("s1_barcodes.tsv", "barcode\nAC-1\nGT-1\n");
  EXPECT_TRUE(mentions(refusal([] { read_table("."); }), {"s1_barcodes.tsv", "3 lines", "2 col"}));
  put("s2_matrix.mtx", kCounts);
  EXPECT_TRUE(mentions(refusal([] { read_table("."); }), {"2 matrices", "s1_matrix.mtx"}));
  fs::remove("new/features.tsv.gz");
  EXPECT_TRUE(mentions(refusal([] { read_table("new"); }), {"new", "no features.tsv"}));
}

TEST_F(MatrixMarket, ReadsCellRangersOwnFiles) {
  const std::string folder = GPLVM_DATA_DIR "/tenx_v3_small";
  if (!fs::exists(folder)) GTEST_SKIP() << folder << " is absent";
  const Table table = read_table(folder);
  EXPECT_EQ(table.rows(), 1107);
  EXPECT_EQ(table.column_names.size(), 507U);
  const Numbers counts = matrix_of(table).values;
  EXPECT_EQ(counts.size(), 23866U);
  EXPECT_EQ(std::ranges::max(counts), 36);
}

}  // namespace
}  // namespace gplvm::test
