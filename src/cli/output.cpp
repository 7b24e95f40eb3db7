#include "cli/output.hpp"

#include "gplvm/io.hpp"

namespace gplvm::cli {

void check_output(const std::filesystem::path& output, const std::filesystem::path& input) {
  std::error_code absent;
  if (std::filesystem::equivalent(output, input, absent)) {
    throw FileError(output.string() + ": the output is the input file; choose another name");
  }
  check_writable(output);
}

}  // namespace gplvm::cli
