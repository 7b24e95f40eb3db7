#pragma once

#include "model/observations.hpp"

namespace gplvm {

/// A tile's values, centred and on a scale where distances between rows mean something: what PCA,
/// the encoder and the search for a start read. Holes hold zero.
class ComparableValues {
 public:
  explicit ComparableValues(const Tile& tile);

 private:
  EntryArray storage_;

 public:
  ConstView view;
};

}  // namespace gplvm
