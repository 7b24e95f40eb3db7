#include "model/tile_values.hpp"

#include "formulas/catalogues/likelihoods.hpp"

namespace gplvm {

ComparableValues::ComparableValues(const Tile& tile)
    : storage_(tile.entries), view(tile.weights.given() ? storage_ : tile.y) {
  if (tile.link != Link::identity) {
    tile.entries.apply(
        PearsonResiduals{{tile.y, tile.observed, nullptr, 0, tile.column_offsets, tile.row_offsets},
                         tile.link,
                         storage_});
  } else if (tile.weights.given()) {
    tile.entries.apply(ShrinkDoubtful{tile.weights, tile.y, storage_});
  }
}

}  // namespace gplvm
