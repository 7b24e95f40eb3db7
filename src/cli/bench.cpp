#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/workloads.hpp"
#include "gplvm/peak.hpp"

namespace gplvm::cli {
namespace {

/// Every combination of the values given.
std::vector<BenchShape> sweep(const BenchArguments& arguments) {
  std::vector<BenchShape> shapes(1);
  const auto vary = [&](auto member, const auto& values) {
    std::vector<BenchShape> longer;
    for (BenchShape shape : shapes) {
      for (const auto value : values) {
        shape.*member = value;
        longer.push_back(shape);
      }
    }
    shapes = longer;
  };
  std::vector<bool> singles;
  for (const std::string& name : arguments.precisions) singles.push_back(name == "float32");
  vary(&BenchShape::single, singles);
  vary(&BenchShape::rows, arguments.rows);
  vary(&BenchShape::columns, arguments.columns);
  vary(&BenchShape::inducing, arguments.inducing);
  vary(&BenchShape::latent_dim, arguments.latent_dims);
  vary(&BenchShape::batch_size, arguments.batch_sizes);
  return shapes;
}

std::vector<Device> devices_of(const BenchArguments& arguments) {
  std::vector<Device> devices;
  for (const std::string& name : arguments.devices) {
    const Device device = Device::parse(name);
    const bool gpu = device.kind == Device::Kind::automatic && !find_cuda_devices().devices.empty();
    devices.push_back(
        device.kind != Device::Kind::automatic ? device : (gpu ? Device::cuda() : Device::cpu()));
  }
  return devices;
}

void print_heading(const Context& context, const Peak& peak) {
  fmt::print("{}: peak {:.4g} G multiply-adds/s in float64, {:.4g} in float32\n",
             context.description(), peak.float64 / 1e9, peak.float32 / 1e9);
  fmt::print("{:<11}{:<9}{:>11}{:>7}{:>6}{:>5}{:>8}{:>12}{:>12}{:>9}\n", "operation", "type", "N",
             "D", "M", "Q", "batch", "ms", "rows/s", "of peak");
}

}  // namespace

int run_bench(const BenchArguments& arguments) {
  nlohmann::ordered_json devices = nlohmann::json::array();
  nlohmann::ordered_json results = nlohmann::json::array();
  for (const Device device : devices_of(arguments)) {
    Context context(device, {.threads = arguments.threads});
    const Peak peak = measure_peak(context);
    devices.push_back({{"device", device.name()},
                       {"description", context.description()},
                       {"peak_float64", peak.float64},
                       {"peak_float32", peak.float32}});
    if (!arguments.json) print_heading(context, peak);
    for (const Workload& workload : workloads()) {
      const auto& wanted = arguments.operations;
      if (!wanted.empty() && std::ranges::count(wanted, workload.name) == 0) continue;
      for (const BenchShape& shape : sweep(arguments)) {
        if (shape.single && !workload.has_float32) continue;
        const Timing timing = workload.time(context, arguments.threads, shape, arguments.seconds);
        const char* precision = shape.single ? "float32" : "float64";
        const double rate = static_cast<double>(timing.rows) / timing.seconds;
        const double share =
            timing.multiply_adds / timing.seconds / (shape.single ? peak.float32 : peak.float64);
        results.push_back({{"operation", workload.name},
                           {"device", device.name()},
                           {"precision", precision},
                           {"rows", shape.rows},
                           {"columns", shape.columns},
                           {"inducing", shape.inducing},
                           {"latent_dim", shape.latent_dim},
                           {"batch_size", shape.batch_size},
                           {"seconds", timing.seconds},
                           {"rows_per_second", rate},
                           {"share_of_peak", share}});
        if (arguments.json) continue;
        fmt::print("{:<11}{:<9}{:>11}{:>7}{:>6}{:>5}{:>8}{:>12.4g}{:>12.4g}{:>8.1f}%\n",
                   workload.name, precision, shape.rows, shape.columns, shape.inducing,
                   shape.latent_dim, timing.rows, 1e3 * timing.seconds, rate, 100 * share);
      }
    }
  }
  if (results.empty()) throw InvalidArgument("only kernel and psi can be timed in float32");
  if (arguments.json)
    fmt::print("{}\n", nlohmann::ordered_json{{"devices", devices}, {"results", results}}.dump());
  return 0;
}

}  // namespace gplvm::cli
