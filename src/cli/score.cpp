#include <cmath>
#include <utility>

#include "cli/input.hpp"
#include "cli/resources.hpp"
#include "cli/summary.hpp"
#include "model/data_survey.hpp"

namespace gplvm::cli {
namespace {

Index rows_with_entries(const Data& data) {
  Index rows = 0;
  Index last = -1;
  for_each_observed(data, [&](Index row, Index, double, double) {
    rows += std::exchange(last, row) != row ? 1 : 0;
  });
  return rows;
}

/// The score of all blocks so far. That of a single block comes out unchanged.
struct RunningScore {
  Score total;
  Index rows = 0;

  void add(const Score& part, Index part_rows) {
    const auto share = [](Index added, Index& count) {
      return static_cast<double>(added) / static_cast<double>(count += added);
    };
    const double of_entries = share(part.entries, total.entries);
    total.rmse =
        std::hypot(total.rmse * std::sqrt(1 - of_entries), part.rmse * std::sqrt(of_entries));
    total.nlpd_per_entry = std::lerp(total.nlpd_per_entry, part.nlpd_per_entry, of_entries);
    total.nlpd_per_row = std::lerp(total.nlpd_per_row, part.nlpd_per_row, share(part_rows, rows));
  }
};

}  // namespace

int run_score(const UseArguments& arguments) {
  const Model model = load_model(arguments.model);
  const bool new_rows = !arguments.training_rows;
  const MatchedTable input = read_input(arguments, model);

  Context context =
      open_context(arguments, model, {input.table.rows(), stored_entries(input.table), new_rows});
  RunningScore result;
  for_each_block(arguments.input.path, input.table, model, [&](Rows block, const Data& data) {
    const Index rows = rows_with_entries(data);
    if (rows == 0) return;
    const Embedding found = new_rows ? transform(context, model, data) : Embedding();
    result.add(score(context, model,
                     new_rows ? found.as_latents() : block.of(training_latents(model)), data),
               rows);
  });
  if (result.rows == 0) throw FileError(arguments.input.path + ": every value is missing");
  print_score({result.total, input.skipped, new_rows, context.device(), context.description()},
              arguments.json);
  return 0;
}

}  // namespace gplvm::cli
