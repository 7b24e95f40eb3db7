// Tables from files, as arrays that point into the reader's own memory.
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "gplvm/io.hpp"

namespace gplvm::python {
namespace {

using namespace nb::literals;
using Names = std::vector<std::string>;

/// Read-only, because it may be a mapped file.
template <class T>
nb::object to_numpy(MatrixView<const T> view, nb::handle owner) {
  const auto size = [](Index count) { return static_cast<std::size_t>(count); };
  return nb::cast(nb::ndarray<nb::numpy, const T>(view.data, {size(view.rows), size(view.cols)},
                                                  owner, {view.stride, 1}));
}

template <class T>
nb::object to_numpy(std::span<const T> values, nb::handle owner) {
  return nb::cast(nb::ndarray<nb::numpy, const T>(values.data(), {values.size()}, owner));
}

nb::dict to_python(const Table& table) {
  using Storage = std::shared_ptr<const void>;
  const nb::capsule owner(new Storage(table.storage),
                          [](void* own) noexcept { delete static_cast<Storage*>(own); });
  nb::dict parts;
  parts["shape"] = nb::make_tuple(table.rows(), table.cols());
  parts["column_names"] = table.column_names;
  nb::list labels;
  for (const LabelColumn& label : table.labels)
    labels.append(nb::make_tuple(label.name, label.values));
  parts["labels"] = labels;
  if (const auto* sparse = std::get_if<SparseView>(&table.data.values)) {
    parts["values"] =
        nb::make_tuple(to_numpy(sparse->values, owner), to_numpy(sparse->pattern.columns, owner),
                       to_numpy(sparse->pattern.row_starts, owner));
    parts["absent"] = sparse->absent_is_zero ? "zero" : "missing";
  } else {
    parts["values"] = std::visit([&](auto view) { return to_numpy(view, owner); }, table.dense());
    parts["absent"] = nb::none();
  }
  return parts;
}

std::optional<char> one_byte(const std::string& name, const std::optional<std::string>& text) {
  if (text && text->size() != 1) throw InvalidArgument(name + " must be one character");
  return text ? std::optional(text->front()) : std::nullopt;
}

nb::dict read(const std::filesystem::path& path, const Names& columns, const Names& drop,
              const Names& labels, const Names& triples,
              const std::optional<std::string>& delimiter, std::optional<bool> header,
              const std::optional<std::string>& decimal, std::optional<bool> keep_empty_rows,
              const std::vector<std::pair<Index, Index>>& ignore_lines,
              std::optional<bool> absent_is_zero, bool transpose, const Model* model,
              bool skip_unknown) {
  ReadOptions options{.csv = {one_byte("delimiter", delimiter), header,
                              one_byte("decimal", decimal), keep_empty_rows},
                      .columns = {columns, drop, labels},
                      .triples = triples,
                      .absent_is_zero = absent_is_zero,
                      .transpose = transpose};
  for (const auto& [first, last] : ignore_lines) options.csv.ignore_lines.push_back({first, last});
  const Table table = [&] {
    const nb::gil_scoped_release release;
    return model == nullptr
               ? read_table(path, options)
               : read_table_for(*model, path, {.read = options, .skip_unknown = skip_unknown})
                     .table;
  }();
  return to_python(table);
}

}  // namespace

void bind_tables(nb::module_& module) {
  module.def("read_table", &read, "path"_a, "columns"_a, "drop"_a, "labels"_a, "triples"_a,
             "delimiter"_a.none(), "header"_a.none(), "decimal"_a.none(),
             "keep_empty_rows"_a.none(), "ignore_lines"_a, "absent_is_zero"_a.none(), "transpose"_a,
             "model"_a.none(), "skip_unknown"_a);
}

}  // namespace gplvm::python
