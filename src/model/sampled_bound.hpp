#pragma once

#include <cstdint>

#include "model/bound.hpp"
#include "model/latent_step.hpp"
#include "model/point_sample.hpp"

namespace gplvm {

/// For any kernel, likelihood and latent mode, under SVI; see formulas/sampled_bound.hpp. An entry
/// costs of order M, where a full covariance costs M^2, and q(v) takes 2 M values per column. The
/// survey of its observations must say that they are weighted.
class SampledBound final : public Bound {
 public:
  SampledBound(const BoundSetting& setting, std::uint64_t seed);

  void start_svi(RowSet sample) override;
  void svi_pass(RowSet batch, const SviClock* clock, double* parameters,
                double* d_globals) override;
  void update_posterior(const SviClock* clock) override;
  /// Turns the basis to the eigenvectors of the features' running second moment.
  void refresh() override;
  void visit_state(StateVisitor& state) override;
  /// The bound is an estimate, from two samples of each row.
  void finish(const double* flat, Model& model) override;

 private:
  /// The parts of an array like batch_.
  struct BatchSums {
    BatchSums(View all, Index columns)
        : a(all.row_range(0, columns)),
          gram(all.row_range(columns, all.cols)),
          direction(all.row_range(columns + all.cols, columns)) {}
    View a;
    View gram;
    View direction;
  };
  struct Backward;
  struct ChunkSums;
  /// Over the collected rows.
  void pass(const SviClock* clock, Backward* backward);
  void add_rows(const Rows& rows, View batch, const SviClock* clock, Backward* backward);
  void add_sample(const Rows& rows, ConstView points, Index number, ChunkSums& sums,
                  Backward* backward);
  void move_latents(const Rows& rows, const ChunkSums& sums, const Backward& backward);
  void train_encoder(const Rows& rows, const ChunkSums& sums, double* d_weights);
  void average_moments(const SviClock* clock);
  void move_means(const SviClock* clock);
  void expected_errors(const PlainErrors& plain, double* out) override;
  ConstView inducing_divergence() const override { return divergence_; }
  /// What q(v) multiplies the weights by; see BasisColumns.
  const double* column_precisions() const { return is_gaussian() ? prior_.beta() : ones_.data; }
  DiagonalSpectrum spectrum() const { return {a_, column_precisions()}; }
  BasisColumns columns() const {
    return {prior_.kernel(), rotated_whitener_, mean_, weighted_mean_, weighted_shortfall_};
  }

  std::uint64_t seed_;
  SiteModel sites_;
  Buffer<> ones_;
  Buffer<> basis_;
  Buffer<> rotated_whitener_;  // U L^-1
  Buffer<> mean_;
  Buffer<> weighted_mean_;
  Buffer<> weighted_shortfall_;
  Buffer<> divergence_;
  Buffer<> moments_;  // The running a, D x M, and then the features' second moment, M x M.
  View a_;
  Buffer<> batch_;  // The batch's own two, and then sum_n slope w, D x M.
  BatchSums sums_;
};

}  // namespace gplvm
