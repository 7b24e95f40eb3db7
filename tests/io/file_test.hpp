#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "gplvm/io.hpp"

namespace gplvm::test {

using Strings = std::vector<std::string>;
using Numbers = std::vector<double>;

/// Runs each test inside an empty folder of its own.
class FileTest : public testing::Test {
 protected:
  void SetUp() override {
    folder_ = testing::TempDir() + "gplvm-test-XXXXXX";
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
    std::filesystem::current_path(folder_);
  }
  void TearDown() override {
    std::filesystem::current_path(start_);
    std::filesystem::remove_all(folder_);
  }

 private:
  std::filesystem::path start_ = std::filesystem::current_path();
  std::string folder_;
};

inline std::string put(const std::string& name, std::string_view bytes) {
  // Some file systems wait for the disk when a file is truncated and written again.
  std::error_code absent;
  std::filesystem::remove(name, absent);
  std::ofstream(name, std::ios::binary) << bytes;
  return name;
}

inline std::string contents(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

inline Index files_here() { return std::distance(std::filesystem::directory_iterator("."), {}); }

inline Numbers numbers(const Table& table) {
  Numbers values;
  std::visit(
      [&](const auto& view) {
        for (Index i = 0; i < view.rows; ++i) {
          values.insert(values.end(), view.row(i), view.row(i) + view.cols);
        }
      },
      table.dense());
  return values;
}

inline testing::AssertionResult mentions(const std::string& text,
                                         std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) {
    if (text.find(part) == std::string::npos) {
      return testing::AssertionFailure() << "no '" << part << "' in: " << text;
    }
  }
  return testing::AssertionSuccess();
}

/// The message of the exception that `action` throws.
template <class Expected = FileError, class Action>
std::string refusal(const Action& action) {
  try {
    action();
  } catch (const Expected& error) {
    return error.what();
  }
  return "(accepted)";
}

}  // namespace gplvm::test
