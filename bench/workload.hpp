// What gplvm_bench can time, and the settings that shape it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "gplvm/context.hpp"
#include "gplvm/matrix.hpp"

namespace gplvm::bench {

/// The KEY=VALUE words of the command line, over their defaults.
struct Settings {
  std::map<std::string, std::string> values;

  const std::string& text(const std::string& key) const { return values.at(key); }
  double number(const std::string& key) const;
  /// From 0 up to, but not including, 1.
  double fraction(const std::string& key) const;
  /// A whole number of at least `minimum`.
  Index count(const std::string& key, Index minimum = 1) const;

  Device device() const { return Device::parse(text("device")); }
  int threads() const { return static_cast<int>(count("threads", 0)); }
  std::uint64_t seed() const { return static_cast<std::uint64_t>(count("seed", 0)); }
  Context open_context() const { return Context(device(), {.threads = threads()}); }
};

struct Workload {
  std::string name;
  std::string summary;
  Settings defaults;
  /// Registers the benchmarks. The one that is compared with the peers is named "total".
  void (*add)(const Settings&);
};

std::vector<Workload> operation_workloads();
std::vector<Workload> training_workloads();
std::vector<Workload> prediction_workloads();

/// Writes the `dump` folder's NAME.ROWSxCOLS.f64, if there is such a folder. The peers read their
/// inputs from these files and check their results against them.
void dump(const Settings& settings, const std::string& name, const Matrix& matrix);

}  // namespace gplvm::bench
