#include "model/latent_search.hpp"

#include <limits>

#include "model/candidates.hpp"
#include "model/embedding_terms.hpp"

namespace gplvm {
namespace {

constexpr Index kChunksPerBlock = 16;

SideInputs row_range(const SideInputs& side, Index first, Index count) {
  return {{side.prior.mean.row_range(first, count), side.prior.variance.row_range(first, count)},
          side.covariates.row_range(first, count),
          side.covariate_variance.row_range(first, count)};
}

Latent climbing_mode(const Model& model, const Prior& prior) {
  const bool closed_form = model.latent == Latent::bayesian &&
                           model.likelihood == Likelihood::gaussian &&
                           prior.layout().kernel.is_plain_rbf();
  return closed_form || model.latent == Latent::point ? model.latent : Latent::map;
}

/// The search of a block of consecutive rows. All of a row's state is its own, so its result does
/// not depend on when the others finish or on how the unfinished ones are gathered into chunks.
class BlockSearch {
 public:
  BlockSearch(const Observations& observations, const Prior& prior, Latent climbing, Latent mode,
              const SideInputs& side, RowSet block)
      : backend_(observations.backend()),
        observations_(observations),
        prior_(prior),
        climbing_(climbing),
        mode_(mode),
        side_(side),
        block_(block),
        dims_(prior.layout().dims),
        points_(backend_, 6 * block.count, dims_),
        numbers_(backend_, 3, block.count),
        spreads_(backend_, block.count, mode == Latent::full ? packed_size(dims_) : dims_),
        state_{array(0), array(1),        array(2),        array(3),       array(4),
               array(5), numbers_.row(0), numbers_.row(1), numbers_.row(2)},
        lists_(backend_, 2, block.count, observations.place_of_lists()) {
    backend_.fill(points_, std::numeric_limits<double>::quiet_NaN());
    backend_.fill(numbers_.row_range(0, 1), -std::numeric_limits<double>::infinity());
    backend_.fill(numbers_.row_range(1, 1), 0.5);
    backend_.fill(numbers_.row_range(2, 1), 0);
  }

  /// `rows` count from the start of the block.
  void run(std::vector<Index> rows, bool complete, const Candidates& candidates,
           const EmbeddingTerms& terms) {
    const Index start_width = std::max(Candidates::kMost, observations_.chunk_width());
    in_strands(rows, [&](RowSet own) {
      for_each_tile(own, backend_.chunk_rows(start_width), [&](RowSet part, const Tile& tile) {
        candidates.choose(tile, complete, side_.prior, part, state_.mean, state_.log_variance);
      });
    });
    while (!rows.empty()) {
      in_strands(
          rows,
          [&](RowSet own) {
            const Index chunk_rows = std::min(terms.chunk_rows(), own.count);
            const LatentReader reader(backend_, climbing_, dims_, side_, chunk_rows);
            for_each_tile(own, chunk_rows, [&](RowSet part, const Tile& tile) {
              terms.with_tile(tile, [&](const EmbeddingTerms::Evaluate& evaluate) {
                climb(reader, part, evaluate, terms.steps_worth_a_tile());
              });
            });
          },
          terms.allows_strands());
      const std::vector<double> rates = backend_.to_host(state_.rate, block_.count);
      std::erase_if(rows, [&](Index n) { return rates[n] == 0; });
    }
  }

  void write(Embedding& out) const {
    const LatentReader reader(backend_, mode_, dims_, side_, block_.count);
    const View spreads = climbing_ == mode_ ? state_.best_log_variance : spreads_;
    download_latents(backend_, reader.read(state_.best_mean, spreads, {0, block_.count}),
                     block_.first, out.mean, out.variance, out.covariance);
  }

 private:
  View array(Index i) const { return points_.row_range(i * block_.count, block_.count); }

  void in_strands(const std::vector<Index>& rows, const std::function<void(RowSet)>& work,
                  bool allowed = true) const {
    std::vector<Index> in_table = rows;
    for (Index& n : in_table) n += block_.first;
    backend_.from_host(lists_.row(0), rows);
    backend_.from_host(lists_.row(1), in_table);
    for_each_strand(
        backend_,
        allowed ? backend_.strands_for(std::ssize(rows), observations_.stored_entries()) : 1,
        std::ssize(rows), [&](Index, Index first, Index count) {
          work({first, count, lists_.data});
        });
  }

  template <class Visit>
  void for_each_tile(RowSet rows, Index chunk_rows, Visit visit) const {
    const TileReader tiles(observations_, std::min(chunk_rows, rows.count));
    for_each_chunk(rows.count, chunk_rows, [&](Index first, Index count) {
      visit(rows.part(first, count), tiles.read({rows.first + first, count, lists_.row(1)}));
    });
    backend_.synchronize();  // The reader's buffers are about to go.
  }

  /// Steps until finished rows have wasted as much work as regrouping the others would take.
  void climb(const LatentReader& reader, RowSet rows, const EmbeddingTerms::Evaluate& evaluate,
             double most_waste) const {
    const Scratch rates(backend_, 1, rows.count);
    for (double waste = 0; waste < most_waste;) {
      step(reader, rows, evaluate, rates.data);
      const Index finished = std::ranges::count(backend_.to_host(rates.data, rows.count), 0.0);
      if (finished == rows.count) return;
      waste += static_cast<double>(finished) / static_cast<double>(rows.count);
    }
  }

  void step(const LatentReader& reader, RowSet rows, const EmbeddingTerms::Evaluate& evaluate,
            double* rates) const {
    const ChunkLatents latents = reader.read(state_.mean, state_.log_variance, rows);
    const Latents<const double> inputs{latents.mean,
                                       is_point(climbing_) ? ConstView() : latents.variance};
    const LatentGradients gradient(backend_, inputs);
    const RowArray curvatures(backend_, dims_ * dims_, rows.count);
    const Scratch values(backend_, 1, rows.count);
    const Scratch kept(backend_, 1, rows.count);
    evaluate(inputs, values.data, gradient, curvatures);
    backend_.apply(rows.count, dims_,
                   JudgeTrials{{}, state_, rows, latents.divergence, values.data, kept.data});
    const NewtonSteps steps(backend_, latents, gradient, curvatures);
    if (climbing_ != mode_) {
      backend_.apply(
          dims_, rows.count,
          SpreadsOfCurvatures{rows, dims_, curvatures, mode_ == Latent::full, spreads_, kept.data});
    }
    steps.solve();
    backend_.apply(rows.count, dims_,
                   SettleTrials{{},
                                state_,
                                rows,
                                kept.data,
                                !is_point(climbing_),
                                steps.steps(),
                                steps.best_precision(),
                                rates});
    LatentMover(backend_, prior_, {}, climbing_, state_.mean,
                is_point(climbing_) ? View() : state_.log_variance)
        .move(rows, steps, rates, rates, 1);
  }

  Backend& backend_;
  const Observations& observations_;
  const Prior& prior_;
  Latent climbing_;
  Latent mode_;
  SideInputs side_;
  RowSet block_;
  Index dims_;
  Scratch<> points_;
  Scratch<> numbers_;
  Scratch<> spreads_;  // Laplace's, where points climb in the place of another mode.
  SearchState state_;
  Buffer<Index> lists_;  // The rows in hand: within the block, and within the table.
};

}  // namespace

void search_latents(const Model& model, const Observations& observations, const SideInputs& side,
                    const std::vector<bool>& complete, Latent mode, Embedding& out) {
  Decoder decoder(observations.backend(), model);
  const Candidates candidates(observations.backend(), model, decoder);
  const Latent climbing = climbing_mode(model, decoder.prior());
  const auto terms_for = [&](bool kind) {
    const bool needed = std::ranges::find(complete, kind) != complete.end();
    return needed ? embedding_terms(model, decoder, observations, kind, is_point(climbing))
                  : nullptr;
  };
  const std::unique_ptr<EmbeddingTerms> terms[] = {terms_for(false), terms_for(true)};
  Index block_rows = 1;
  for (const auto& own : terms) {
    if (own) block_rows = std::max(block_rows, kChunksPerBlock * own->chunk_rows());
  }

  for_each_chunk(observations.rows(), block_rows, [&](Index first, Index count) {
    BlockSearch search(observations, decoder.prior(), climbing, mode, row_range(side, first, count),
                       {first, count});
    for (const bool kind : {false, true}) {
      std::vector<Index> rows;
      for (Index n = 0; n < count; ++n) {
        if (complete[first + n] == kind) rows.push_back(n);
      }
      if (!rows.empty()) search.run(std::move(rows), kind, candidates, *terms[kind ? 1 : 0]);
    }
    search.write(out);
  });
}

}  // namespace gplvm
