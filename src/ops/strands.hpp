// Dealing rows out in chunks, and to a back end's strands.
#pragma once

#include <algorithm>
#include <deque>

#include "backend/backend.hpp"

namespace gplvm {

/// Calls visit(first, count) for each chunk of the rows.
template <class Visit>
void for_each_chunk(Index rows, Index chunk_rows, Visit visit) {
  for (Index first = 0; first < rows; first += chunk_rows) {
    visit(first, std::min(chunk_rows, rows - first));
  }
}

/// Calls visit(strand, first, count) with each strand's share of the rows.
template <class Visit>
void for_each_strand(Backend& backend, Index strands, Index rows, Visit visit) {
  backend.run_strands(strands, [&](Index strand) {
    const Index first = rows * strand / strands;
    visit(strand, first, rows * (strand + 1) / strands - first);
  });
}

/// The same for each chunk of those shares, of a size that suits arrays of `width` values per row.
template <class Visit>
void for_each_chunk_in_strands(Backend& backend, Index strands, Index rows, Index width,
                               Visit visit) {
  for_each_strand(backend, strands, rows, [&](Index strand, Index start, Index share) {
    for_each_chunk(share, backend.chunk_rows(width),
                   [&](Index first, Index count) { visit(strand, start + first, count); });
  });
}

/// A sum for each strand. `T` converts to the View of its values.
template <class T>
class PerStrand : public std::deque<T> {
 public:
  template <class... Arguments>
  PerStrand(Index strands, Backend& backend, const Arguments&... arguments) : backend_(backend) {
    for (Index i = 0; i < strands; ++i) this->emplace_back(backend, arguments...);
  }

  /// Adds the others to the first, in order, and gives that.
  T& join() {
    const View total = this->front();
    for (std::size_t i = 1; i < this->size(); ++i)
      backend_.apply(total.rows, total.cols, Combine{1, total, 1, View((*this)[i]), total});
    return this->front();
  }

 private:
  Backend& backend_;
};

/// Workspace that starts at zero.
struct Zeros : Scratch<double> {
  Zeros(Backend& backend, Index row_count, Index col_count)
      : Scratch(backend, row_count, col_count) {
    backend.fill(*this, 0);
  }
};

/// Sums that end up in `total`, to which the first strand adds directly.
class StrandSums {
 public:
  StrandSums(Index strands, Backend& backend, View total)
      : backend_(backend), total_(total), others_(strands - 1, backend, total.rows, total.cols) {}

  View operator[](Index strand) const { return strand == 0 ? total_ : View(others_[strand - 1]); }
  View join() {
    if (!others_.empty())
      backend_.apply(total_.rows, total_.cols, Combine{1, total_, 1, others_.join(), total_});
    return total_;
  }

 private:
  Backend& backend_;
  View total_;
  PerStrand<Zeros> others_;
};

}  // namespace gplvm
