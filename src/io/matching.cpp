// A file's columns and rows, matched to a model's.
#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_set>
#include <utility>

#include "gplvm/io.hpp"
#include "io/file.hpp"
#include "io/readers.hpp"
#include "io/text.hpp"

namespace gplvm {
namespace {

using Names = std::vector<std::string>;

bool are_ids(const Names& names) {
  std::unordered_set<std::string> seen = {""};
  return !names.empty() && std::ranges::all_of(names, [&](const std::string& name) {
    return seen.insert(io::id_key(name)).second;
  });
}

std::vector<Index> count_up(Index count) {
  std::vector<Index> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Names numbers_from_one(Index count) {
  Names numbers;
  for (Index i = 1; i <= count; ++i) numbers.push_back(std::to_string(i));
  return numbers;
}

void check_training_rows(const Model& model, const std::filesystem::path& path,
                         const Table& table) {
  if (table.rows() != model.latent_mean.rows) {
    io::fail(path, "there are {} rows, but --training-rows needs the model's {}, in the same order",
             table.rows(), model.latent_mean.rows);
  }
  const auto ids = std::ranges::find_if(model.labels, are_ids, &LabelColumn::values);
  if (ids == model.labels.end()) return;
  const auto own = std::ranges::find(table.labels, ids->name, &LabelColumn::name);
  if (own == table.labels.end()) return;
  const auto [theirs, ours] =
      std::ranges::mismatch(own->values, ids->values, {}, io::id_key, io::id_key);
  if (ours == ids->values.end()) return;
  io::fail(path, "row {} is {}, but the model's is {}; --training-rows needs the same order",
           ours - ids->values.begin() + 1, io::excerpt(*theirs), io::excerpt(*ours));
}

MatchedTable read_triples_for(const Model& model, const std::filesystem::path& path,
                              const MatchOptions& options) {
  const ColumnChoice& choice = options.read.columns;
  if (!choice.keep.empty() || !choice.drop.empty()) {
    io::fail(path,
             "the model sets the columns of triples; pass --skip-unknown to leave out others");
  }
  SparseTable triples =
      read_triples(path, {.fields = options.read.triples,
                          .csv = options.read.csv,
                          .row_ids = options.training_rows ? row_ids(model) : Names(),
                          .column_ids = column_ids(model),
                          .skip_unknown = options.skip_unknown});
  triples.column_names = model.column_names;
  const Index skipped = triples.skipped;
  return {io::finish_triples(path, std::move(triples), options.read),
          count_up(std::ssize(model.offset)), skipped};
}

}  // namespace

std::vector<Index> match_columns(const Model& model, std::span<const std::string> names,
                                 bool skip_unknown) {
  const Names& wanted = model.column_names;
  std::vector<Index> places(wanted.size(), -1);
  std::vector<bool> used(names.size());
  const auto pair_up = [&](const auto& key) {
    std::multimap<std::string, Index> free;
    for (Index j = 0; j < std::ssize(names); ++j) {
      if (!used[j]) free.emplace(key(names[j]), j);
    }
    for (std::size_t d = 0; d < wanted.size(); ++d) {
      if (places[d] >= 0) continue;
      const std::string own = key(wanted[d]);
      const auto found = free.lower_bound(own);
      if (found == free.end() || found->first != own) continue;
      used[places[d] = found->second] = true;
      free.erase(found);
    }
  };
  pair_up([](const std::string& name) { return name; });
  pair_up(io::name_key);

  const auto absent = std::ranges::find(places, -1);
  const auto unknown = std::find(used.begin(), used.end(), false);
  const std::string lack = absent == places.end()
                               ? ""
                               : fmt::format("the model's column {} is absent",
                                             io::excerpt(wanted[absent - places.begin()]));
  if (unknown != used.end() && !skip_unknown) {
    const std::string& name = names[unknown - used.begin()];
    throw InvalidArgument(fmt::format(
        "the model has no {}column {}{}", std::ranges::count(wanted, name) > 0 ? "further " : "",
        io::excerpt(name),
        lack.empty()
            ? "; pass --labels to carry it along, or --skip-unknown to leave it out"
            : ", and " + lack + "; correct the name, or pass --triples if each line is one entry"));
  }
  if (!lack.empty()) throw InvalidArgument(lack + "; add it, if only with holes");
  return places;
}

MatchedTable read_table_for(const Model& model, const std::filesystem::path& path,
                            const MatchOptions& options) {
  if (!options.read.triples.empty()) return read_triples_for(model, path, options);
  ReadOptions read = options.read;
  std::ranges::copy(known_labels(model), std::back_inserter(read.known_labels));
  Table table = read_table(path, read);
  if (options.training_rows) check_training_rows(model, path, table);

  const Index cols = std::ssize(model.offset);
  std::vector<Index> places = count_up(cols);
  if (table.column_names.empty() || model.column_names.empty()) {
    if (table.cols() != cols) {
      io::fail(path, "there are {} columns of data, but the model has {}", table.cols(), cols);
    }
    if (table.column_names.empty()) table.column_names = model.column_names;
  } else {
    try {
      places = match_columns(model, table.column_names, options.skip_unknown);
    } catch (const InvalidArgument& error) {
      io::fail(path, "{}", error.what());
    }
  }
  MatchedTable matched{.file_order = count_up(cols), .skipped = table.cols() - cols};
  std::ranges::sort(matched.file_order, {}, [&](Index d) { return places[d]; });
  matched.table = select_columns(std::move(table), places);
  return matched;
}

Names known_labels(const Model& model) {
  Names names;
  for (const LabelColumn& label : model.labels) {
    const std::string key = io::name_key(label.name);
    if (std::ranges::count(model.column_names, key, io::name_key) == 0) names.push_back(label.name);
  }
  return names;
}

Names row_ids(const Model& model, bool by_number) {
  const auto label = by_number ? model.labels.end()
                               : std::ranges::find_if(model.labels, are_ids, &LabelColumn::values);
  return label != model.labels.end() ? label->values : numbers_from_one(model.latent_mean.rows);
}

Names column_ids(const Model& model, bool by_number) {
  return !by_number && are_ids(model.column_names) ? model.column_names
                                                   : numbers_from_one(std::ssize(model.offset));
}

}  // namespace gplvm
