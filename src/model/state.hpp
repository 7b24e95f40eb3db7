#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "model/parameters.hpp"

namespace gplvm {

/// Is shown everything that a fit needs in order to carry on. A part of the fit lists its state
/// once, and that list serves to save it, to load it and to keep workers in step. Arrays have no
/// gaps between their rows.
class StateVisitor {
 public:
  virtual ~StateVisitor() = default;

  /// An array in the back end's memory that every worker holds alike.
  virtual void shared(const std::string& name, View array) = 0;
  /// An array in the back end's memory with one row for each of this worker's rows of data.
  virtual void per_row(const std::string& name, View array) = 0;
  /// Host values that every worker holds alike.
  virtual void on_host(const std::string& name, std::span<double> values) = 0;

  /// Host numbers of any type that a double holds exactly.
  template <class... T>
  void numbers(const std::string& name, T&... values) {
    std::array<double, sizeof...(T)> list{static_cast<double>(values)...};
    on_host(name, list);
    auto next = list.begin();
    ((values = static_cast<T>(*next++)), ...);
  }

  /// A host list whose length varies.
  template <class List>
  void list(const std::string& name, List& values) {
    std::size_t size = values.size();
    numbers(name + ".size", size);
    std::vector<double> copy(values.begin(), values.end());
    copy.resize(size);
    on_host(name, copy);
    values.assign(copy.begin(), copy.end());
  }

  /// A vector that is laid out like the parameters.
  void flat(const std::string& name, const ParameterLayout& layout, double* vector) {
    shared(name + ".globals", {vector, 1, layout.global_count()});
    for (const View array : layout.row_arrays(vector)) per_row(name + ".rows", array);
  }
};

}  // namespace gplvm
