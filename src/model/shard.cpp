#include "model/shard.hpp"

#include <fmt/core.h>

#include <utility>

#include "gplvm/error.hpp"

namespace gplvm {
namespace {

// Adding it changes no bit of any number, whereas adding +0 would turn -0 into +0.
constexpr double kNothing = -0.0;

}  // namespace

Shard::Shard(Workers workers, Index rows) : workers_(std::move(workers)), rows_(rows) {
  if (workers_.rank < 0 || workers_.rank >= workers_.count || (workers_.count > 1 && alone())) {
    throw InvalidArgument(
        fmt::format("workers must have a rank under their count and, if several, a sum; this is "
                    "rank {} of {}",
                    workers_.rank, workers_.count));
  }
  const auto own = static_cast<double>(rows);
  const Matrix each = from_each({&own, 1});
  for (Index rank = 0; rank < each.rows; ++rank) {
    if (rank == workers_.rank) first_row_ = all_rows_;
    all_rows_ += static_cast<Index>(each(rank, 0));
  }
}

void Shard::sum(std::span<double> values) const {
  if (!alone() && !values.empty()) workers_.sum(values);
}

void Shard::sum(Memory& memory, MatrixView<double> values) const {
  if (alone()) return;
  if (memory.is_host()) return sum(std::span(values.data, values.size()));
  std::vector<double> host = memory.to_host(values.data, values.size());
  sum(host);
  memory.from_host(values.data, host);
}

void Shard::sum(std::span<std::uint64_t> values) const {
  std::vector<double> halves;
  for (const std::uint64_t value : values) {
    halves.push_back(static_cast<double>(value >> 32));
    halves.push_back(static_cast<double>(value & 0xffffffff));
  }
  sum(halves);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = (static_cast<std::uint64_t>(halves[2 * i]) << 32) +
                static_cast<std::uint64_t>(halves[2 * i + 1]);
  }
}

double Shard::total(double own) const {
  sum(std::span(&own, 1));
  return own;
}

void Shard::follow_leader(std::span<double> values) const {
  if (!leads()) std::ranges::fill(values, kNothing);
  sum(values);
}

void Shard::follow_leader(Memory& memory, MatrixView<double> values) const {
  if (alone()) return;
  std::vector<double> host = memory.to_host(values.data, values.size());
  follow_leader(host);
  memory.from_host(values.data, host);
}

double Shard::leaders(double own) const { return total(leads() ? own : kNothing); }

Matrix Shard::from_each(std::span<const double> own) const {
  Matrix each(workers_.count, std::ssize(own), kNothing);
  std::ranges::copy(own, each.view().row(workers_.rank));
  sum(each.values);
  return each;
}

Shard::Overlap Shard::overlap(Index first, Index count) const {
  const Index begin = std::max(first, first_row_);
  const Index end = std::min(first + count, first_row_ + rows_);
  return begin < end ? Overlap{begin - first_row_, begin - first, end - begin} : Overlap{0, 0, 0};
}

Matrix Shard::gather(MatrixView<const double> own, Index first, Index count) const {
  const Overlap part = overlap(first, count);
  Matrix block(count, own.cols, kNothing);
  std::copy_n(own.row(part.own_first), part.count * own.cols, block.view().row(part.offset));
  sum(block.values);
  return block;
}

Matrix Shard::gather(Memory& memory, MatrixView<const double> own, Index first, Index count) const {
  const Overlap part = overlap(first, count);
  Matrix block(count, own.cols, kNothing);
  memory.download(block.view().row(part.offset), own.row(part.own_first),
                  part.count * own.cols * sizeof(double));
  sum(block.values);
  return block;
}

}  // namespace gplvm
