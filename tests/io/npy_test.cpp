#include <algorithm>
#include <cmath>
#include <cstdint>

#include "io/file_test.hpp"

namespace gplvm::test {
namespace {

using Npy = FileTest;

template <class T>
std::string array(const std::string& descr, const std::string& shape, const std::vector<T>& values,
                  const std::string& fortran = "False", char version = 1) {
  const std::string header =
      "{'descr': '" + descr + "', 'fortran_order': " + fortran + ", 'shape': " + shape + ", }\n";
  std::string bytes = std::string("\x93NUMPY") + version + '\0' + static_cast<char>(header.size());
  bytes += std::string(version == 1 ? 1 : 3, '\0') + header;
  for (const T& value : values) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    if (descr[0] == '>') std::reverse(bytes.end() - sizeof value, bytes.end());
  }
  return bytes;
}

Table read(const std::string& bytes) { return read_table(put("t.npy", bytes)); }
std::string error(const std::string& bytes) {
  return refusal([&] { read(bytes); });
}

template <class Stored, class Kept = double>
void expect_every_order(const std::string& type) {
  const Stored last = std::is_signed_v<Stored> ? -6 : 200;
  for (const char* order : {"<", ">"}) {
    SCOPED_TRACE(order + type);
    for (const std::string& bytes :
         {array<Stored>(order + type, "(2, 3)", {1, 2, 3, 4, 5, last}),
          array<Stored>(order + type, "(2, 3)", {1, 4, 2, 5, 3, last}, "True", 2)}) {
      const Table table = read(bytes);
      EXPECT_TRUE(std::holds_alternative<MatrixView<const Kept>>(table.dense()));
      EXPECT_EQ(table.rows(), 2);
      EXPECT_EQ(numbers(table), (Numbers{1, 2, 3, 4, 5, static_cast<double>(last)}));
    }
  }
}

TEST_F(Npy, ReadsEveryNumericTypeInEveryOrder) {
  expect_every_order<double>("f8");
  expect_every_order<float, float>("f4");
  expect_every_order<long double>("f16");
  expect_every_order<std::uint8_t, std::uint8_t>("u1");
  expect_every_order<std::uint16_t>("u2");
  expect_every_order<std::uint32_t>("u4");
  expect_every_order<std::uint64_t>("u8");
  expect_every_order<std::int8_t>("i1");
  expect_every_order<std::int16_t>("i2");
  expect_every_order<std::int32_t>("i4");
  expect_every_order<std::int64_t>("i8");
  EXPECT_EQ(numbers(read(array<char>("|b1", "(1, 2)", {1, 0}))), (Numbers{1, 0}));
  EXPECT_EQ(numbers(read(array<std::uint16_t>("<f2", "(1, 4)", {0x3C00, 0xC100, 1, 0x7BFF}))),
            (Numbers{1, -2.5, std::ldexp(1.0, -24), 65504}));
}

/// The header of an array, padded as NumPy pads it.
std::string aligned_header(const std::string& descr, std::string shape) {
  shape.append(128 - array<char>(descr, shape, {}).size(), ' ');
  return array<char>(descr, shape, {});
}

TEST_F(Npy, IsMappedAndNotCopied) {
  for (const auto& [descr, bytes] : {std::pair("<f8", 8), {"<f4", 4}, {"|u1", 1}}) {
    const Table table = read(aligned_header(descr, "(1, 1)") + std::string(bytes, '\0'));
    EXPECT_EQ(numbers(table), Numbers{0});
    std::fstream("t.npy", std::ios::in | std::ios::out).seekp(-1, std::ios::end).put(0x40);
    EXPECT_GT(numbers(table).at(0), 1) << descr;
  }
}

TEST_F(Npy, HoldsMoreThanTwoToThe32Entries) {
  constexpr Index kRows = 5'000'000;
  // The file system stores none of the zeros.
  put("t.npy", aligned_header("|u1", "(5000000, 1000)"));
  std::filesystem::resize_file("t.npy", 128 + kRows * 1000 - 1);
  std::ofstream("t.npy", std::ios::app).put(7);
  const Table table = read_table("t.npy", {.columns = {.drop = {"1"}}});
  ASSERT_EQ(table.rows(), kRows);
  EXPECT_EQ(std::get<MatrixView<const std::uint8_t>>(table.dense())(kRows - 1, 998), 7);
}

TEST_F(Npy, ColumnsAreChosenByNumber) {
  put("t.npy", array<float>("<f4", "(2, 4)", {1, 2, 3, 4, 5, 6, 7, 8}));
  const Table table = read_table("t.npy", {.columns = {.drop = {"3"}, .labels = {"1"}}});
  EXPECT_EQ(numbers(table), (Numbers{2, 4, 6, 8}));
  EXPECT_TRUE(std::holds_alternative<MatrixView<const float>>(table.dense()));
  EXPECT_EQ(table.labels.at(0), (LabelColumn{"column_1", {"1", "5"}}));
  EXPECT_TRUE(mentions(refusal([] { read_table("t.npy", {.columns = {.drop = {"1:4"}}}); }),
                       {"no column is left"}));
}

TEST_F(Npy, VectorIsOneColumn) { EXPECT_EQ(read(array<double>("<f8", "(2,)", {1, 2})).rows(), 2); }

TEST_F(Npy, NamesTheElementThatIsNotFinite) {
  EXPECT_TRUE(std::isnan(numbers(read(array<float>("<f4", "(2, 2)", {1, 2, NAN, 4})))[2]));
  EXPECT_TRUE(mentions(refusal([] { read_table("t.npy", {.allow_missing = false}); }),
                       {"t.npy, element [1, 0]", "missing"}));
  put("t.npy", array<float>("<f4", "(1, 2)", {1, INFINITY}));
  EXPECT_TRUE(mentions(refusal([] { read_table("t.npy", {.allow_missing = false}); }),
                       {"[0, 1]", "finite"}));
}

TEST_F(Npy, FaultsAreExplained) {
  const auto two = [](const std::string& descr, const std::string& shape) {
    return error(array<double>(descr, shape, {1, 2}));
  };
  EXPECT_TRUE(mentions(two("<c16", "(1, 1)"), {"t.npy", "c16", "real numbers"}));
  EXPECT_TRUE(mentions(two("|O", "(1, 2)"), {"real numbers"}));
  EXPECT_TRUE(mentions(two("<U2", "(1, 2)"), {"text"}));
  EXPECT_TRUE(mentions(two("<f8", "(1, 1, 2)"), {"(1, 1, 2)", "2 dimensions"}));
  EXPECT_TRUE(mentions(two("<f8", "(1000000000, 1000)"), {"truncated"}));
  EXPECT_TRUE(mentions(two("<f8", "(4611686018427387905, 2)"), {"corrupt"}));
  EXPECT_TRUE(mentions(two("<f8", "(-1, -2)"), {"corrupt"}));
  EXPECT_TRUE(mentions(two("<f8", "(1, 1)"), {"corrupt"}));
  EXPECT_TRUE(mentions(error(array<double>("<f8", "(0, 3)", {})), {"empty"}));
  EXPECT_TRUE(mentions(error("a,b\n1,2\n3,4\n"), {"not a NumPy array"}));
  EXPECT_TRUE(mentions(refusal([] { read_table("t.npy", {.csv = {.header = true}}); }),
                       {"--header", "only to CSV"}));
}

TEST_F(Npy, EveryTruncationIsRefused) {
  const std::string whole = array<double>("<f8", "(2, 2)", {1, 2, 3, 4});
  for (std::size_t size = 1; size < whole.size(); ++size) {
    EXPECT_TRUE(mentions(error(whole.substr(0, size)), {"t.npy", "truncated"})) << size;
  }
}

}  // namespace
}  // namespace gplvm::test
