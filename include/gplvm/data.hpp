#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "gplvm/matrix.hpp"

namespace gplvm {

/// N x D observations in host memory. They stay in their own type and are converted tile by tile.
using DataView =
    std::variant<MatrixView<const double>, MatrixView<const float>, MatrixView<const std::uint8_t>>;

/// A column of text that travels with the rows and is not modelled.
struct LabelColumn {
  std::string name;
  std::vector<std::string> values;

  bool operator==(const LabelColumn&) const = default;
};

}  // namespace gplvm
