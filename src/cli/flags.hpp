// Kinds of flag. CLI11 is slow to compile, so only main.cpp includes this.
#pragma once

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <limits>
#include <utility>
#include <vector>

#include "gplvm/error.hpp"

namespace gplvm::cli {

template <class T>
using Choices = std::vector<std::pair<std::string, T>>;

template <class T, class Target>
CLI::Option* add_choice(CLI::App& command, const std::string& flag, Target& target,
                        const Choices<T>& choices, const std::string& help) {
  std::string names;
  for (const auto& choice : choices) names += (names.empty() ? "" : "|") + choice.first;
  const auto choose = [=, &target](const std::string& name) {
    const auto found = std::ranges::find(choices, name, &Choices<T>::value_type::first);
    if (found == choices.end()) {
      throw CLI::ValidationError(flag, "\"" + name + "\" is not available; it takes " + names);
    }
    target = found->second;
  };
  return command.add_option_function<std::string>(flag, choose, help)->type_name(names);
}

/// A flag whose text the library reads.
template <class T>
CLI::Option* add_parsed(CLI::App& command, const std::string& flag, T& target,
                        T (*parse)(std::string_view), const std::string& help) {
  const auto read = [=, &target](const std::string& text) {
    try {
      target = parse(text);
    } catch (const InvalidArgument& error) {
      throw CLI::ValidationError(flag, error.what());
    }
  };
  return command.add_option_function<std::string>(flag, read, help);
}

/// from_chars, because CLI11 reads "010" as 8 and wraps a negative seed around.
template <class T>
CLI::Option* add_number(CLI::App& command, const std::string& flag, T& target, T lowest,
                        const std::string& help, T highest = std::numeric_limits<T>::max()) {
  const auto read = [=, &target](const std::string& text) {
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, target);
    if (error == std::errc() && stop == end && target >= lowest && target <= highest) return;
    const bool bounded = highest < std::numeric_limits<T>::max();
    throw CLI::ValidationError(flag,
                               fmt::format("\"{}\" is not a {}number from {} {}", text,
                                           std::is_integral_v<T> ? "whole " : "", lowest,
                                           bounded ? fmt::format("to {}", highest) : "upwards"));
  };
  return command.add_option_function<std::string>(flag, read, help)
      ->type_name(std::is_integral_v<T> ? "INT" : "FLOAT");
}

/// Split here, because CLI11 would let a list of fixed length swallow the arguments after it.
inline CLI::Option* add_fields(CLI::App& command, const std::string& flag, const std::string& form,
                               std::vector<std::string>& fields, const std::string& help) {
  const auto split = [=, &fields](const std::string& text) {
    fields = CLI::detail::split(text, ',');
    if (std::ssize(fields) != std::ranges::count(form, ',') + 1) {
      throw CLI::ValidationError(flag, "it takes " + form + ", each a column's name or number");
    }
  };
  return command.add_option_function<std::string>(flag, split, help)->type_name(form);
}

inline CLI::Option* add_list(CLI::App& command, const std::string& flag,
                             std::vector<std::string>& items, const std::string& help) {
  return command.add_option(flag, items, help)
      ->type_name("NAME|NUMBER[:LAST],...")
      ->delimiter(',')
      ->allow_extra_args(false);
}

/// An unset shell variable must not pass for a file that was left out.
inline CLI::Option* add_path(CLI::App& command, const std::string& name, std::string& path,
                             const std::string& help) {
  return command.add_option(name, path, help)->check([](const std::string& text) {
    return std::string(text.empty() ? "the file's name is empty" : "");
  });
}

inline CLI::Option* add_values(CLI::App& command, const std::string& flag,
                               std::vector<double>& values, const std::string& help) {
  return command.add_option(flag, values, help)
      ->type_name("FLOAT,...")
      ->delimiter(',')
      ->allow_extra_args(false);
}

}  // namespace gplvm::cli
