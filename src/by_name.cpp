#include "gplvm/by_name.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <functional>

namespace gplvm {
namespace {

template <class Visit>
void for_each_option(FitOptions& options, Visit visit) {
  visit("latent_dim", options.latent_dim);
  visit("inducing", options.inducing);
  visit("latent", options.latent);
  visit("kernel", options.kernel);
  visit("likelihood", options.likelihood);
  visit("degrees_of_freedom", options.degrees_of_freedom);
  visit("windows", options.windows);
  visit("row_offsets", options.row_offsets);
  visit("encoder_width", options.encoder_width);
  visit("time_scale", options.time_scale);
  visit("frozen", options.frozen);
  visit("method", options.method, Method::automatic, Method::collapsed, Method::svi, Method::exact);
  visit("covariance", options.covariance, Covariance::automatic, Covariance::full,
        Covariance::shared_basis);
  visit("noise_per_column", options.noise_per_column);
  visit("scale_per_column", options.scale_per_column);
  visit("batch_size", options.batch_size);
  visit("max_steps", options.max_steps);
  visit("tolerance", options.tolerance);
  visit("device", options.device);
  visit("threads", options.threads);
  visit("seed", options.seed);
  visit("pilot", options.pilot);
  visit("checkpoint", options.checkpoint.path);
  visit("checkpoint_seconds", options.checkpoint.seconds);
  visit("resume", options.checkpoint.resume);
  visit("resident_bytes", options.resident_bytes);
}

template <class Visit>
void for_each_array(Visit visit) {
  visit("latent_mean", &Model::latent_mean);
  visit("latent_variance", &Model::latent_variance);
  visit("latent_covariance", &Model::latent_covariance);
  visit("row_offset", &Model::row_offset);
  visit("inducing", &Model::inducing);
  visit("inducing_window", &Model::inducing_window);
  visit("kernel_shape", [](const Model& model) { return model.kernel.shape; });
  visit("time_scale", &Model::time_scale);
  visit("lengthscale", [](const Model& model) { return model.kernel.lengthscale; });
  visit("signal_variance", [](const Model& model) { return model.kernel.variance; });
  visit("offset", &Model::offset);
  visit("scale", &Model::scale);
  visit("elbo", &Model::elbo);
  visit("elbo_trace", &Model::elbo_trace);
  visit("relevance", &Model::relevance);
  visit("median_latent_variance", &Model::median_latent_variance);
  visit("noise_in_data_units", &Model::noise_in_data_units);
}

/// The text of one option, which is read into whatever type the member has.
struct OptionText {
  std::string_view name;
  std::string_view text;

  [[noreturn]] void refuse(std::string_view wanted) const {
    throw InvalidArgument(fmt::format("{} must be {}, not '{}'", name, wanted, text));
  }

  template <class Number>
  requires std::is_arithmetic_v<Number>
  void read(Number& member) const {
    Number value{};
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, value);
    if (error != std::errc() || stop != end) {
      refuse(std::is_floating_point_v<Number> ? "a number"
             : std::is_signed_v<Number>       ? "a whole number in range"
                                              : "a whole number from 0 upwards");
    }
    member = value;
  }
  void read(bool& member) const {
    if (text != "true" && text != "false") refuse("true or false");
    member = text == "true";
  }
  void read(std::filesystem::path& member) const { member = text; }
  void read(Device& member) const { member = Device::parse(text); }
  /// A list such as "kernel,noise".
  void read(Frozen& member) const {
    member = {};
    for (std::string_view rest = text; !rest.empty();) {
      const std::string_view item = rest.substr(0, rest.find(','));
      rest.remove_prefix(std::min(item.size() + 1, rest.size()));
      if (item != "latents" && item != "inducing" && item != "kernel" && item != "noise")
        refuse("a list of latents, inducing, kernel and noise");
      member = {member.latents || item == "latents", member.inducing || item == "inducing",
                member.kernel || item == "kernel", member.noise || item == "noise"};
    }
  }
  void read(Latent& member) const { member = parse_latent(text); }
  void read(Likelihood& member) const { member = parse_likelihood(text); }
  void read(std::string& member) const { member = text; }
  template <class Enum, class... Choices>
  requires std::is_enum_v<Enum>
  void read(Enum& member, Choices... choices) const {
    for (const Enum choice : {choices...}) {
      if (to_string(choice) != text) continue;
      member = choice;
      return;
    }
    refuse(fmt::format("one of {}", fmt::join(std::vector{to_string(choices)...}, ", ")));
  }
};

ModelArray to_array(double value) { return {{}, {value}}; }
ModelArray to_array(const std::vector<double>& values) { return {{std::ssize(values)}, values}; }
ModelArray to_array(const Matrix& matrix) { return {{matrix.rows, matrix.cols}, matrix.values}; }

void require_known(std::string_view what, std::string_view name,
                   const std::vector<std::string_view>& known) {
  if (std::ranges::find(known, name) != known.end()) return;
  throw InvalidArgument(
      fmt::format("there is no {} '{}'; there are {}", what, name, fmt::join(known, ", ")));
}

/// Gives the values to the one member that has the name.
struct Assignment {
  std::string_view name;
  MatrixView<const double> values;
  std::vector<std::string_view> known = {};

  void to(std::string_view own_name, MatrixView<const double>& member) {
    if (known.emplace_back(own_name) == name) member = values;
  }
  template <class Vector>
  void to(std::string_view own_name, Vector& member) {
    if (known.emplace_back(own_name) != name) return;
    if (values.rows > 1 && values.stride != 1)
      throw InvalidArgument(fmt::format("{} must be a single column of values", name));
    member = Vector(values.data, values.data + values.size());
  }
};

}  // namespace

void set_fact(RowFacts& facts, std::string_view name, MatrixView<const double> values) {
  Assignment give{name, values};
  give.to("prior_mean", facts.prior_mean);
  give.to("prior_variance", facts.prior_variance);
  give.to("covariates", facts.covariates);
  give.to("covariate_variance", facts.covariate_variance);
  give.to("offset", facts.offset);
  give.to("exposure", facts.exposure);
  give.to("time", facts.time);
  give.to("sequence", facts.sequence);
  require_known("fact", name, give.known);
}

void set_start(Start& start, std::string_view name, MatrixView<const double> values) {
  Assignment give{name, values};
  give.to("latent_mean", start.latent_mean);
  give.to("inducing", start.inducing);
  give.to("lengthscale", start.lengthscale);
  give.to("variance", start.variance);
  give.to("shape", start.shape);
  give.to("noise_variance", start.noise_variance);
  give.to("offset", start.offset);
  require_known("starting value", name, give.known);
}

void set_option(FitOptions& options, std::string_view name, std::string_view text) {
  std::vector<std::string_view> known;
  for_each_option(options, [&](std::string_view own_name, auto&&... member) {
    if (known.emplace_back(own_name) == name) OptionText{name, text}.read(member...);
  });
  require_known("option", name, known);
}

ModelArray model_array(const Model& model, std::string_view name) {
  std::vector<std::string_view> known;
  ModelArray array;
  for_each_array([&](std::string_view own_name, auto member) {
    if (known.emplace_back(own_name) == name) array = to_array(std::invoke(member, model));
  });
  require_known("model array", name, known);
  return array;
}

}  // namespace gplvm
