// The flags that say how to read a table.
#pragma once

#include "cli/commands.hpp"
#include "cli/flags.hpp"
#include "io/text.hpp"

namespace gplvm::cli {

inline void add_ignore_flag(CLI::App& command, std::vector<LineRange>& ranges) {
  const auto read = [&ranges](const std::vector<std::string>& items) {
    for (const std::string_view item : items) {
      const std::size_t colon = item.find(':');
      const Index first = io::parse_count(item.substr(0, colon)).value_or(0);
      const Index last =
          colon == item.npos ? first : io::parse_count(item.substr(colon + 1)).value_or(0);
      if (first < 1 || last < first) {
        throw CLI::ValidationError("--ignore-lines", "it takes line numbers from 1, like 1:3,5");
      }
      ranges.push_back({first, last});
    }
  };
  command
      .add_option_function<std::vector<std::string>>("--ignore-lines", read,
                                                     "Lines that are not part of the table")
      ->type_name("LINE[:LAST],...")
      ->delimiter(',')
      ->allow_extra_args(false);
}

inline void add_csv_flags(CLI::App& command, CsvOptions& csv) {
  add_choice<bool>(command, "--header", csv.header, {{"yes", true}, {"no", false}},
                   "Whether a row names the columns (default: inferred)");
  add_choice<char>(
      command, "--delimiter", csv.delimiter,
      {{"comma", ','}, {"tab", '\t'}, {"semicolon", ';'}, {"space", ' '}, {"bar", '|'}},
      "What separates the columns (default: inferred)");
  add_choice<char>(command, "--decimal", csv.decimal, {{"point", '.'}, {"comma", ','}},
                   "What marks decimals (default: inferred)");
  add_ignore_flag(command, csv.ignore_lines);
}

inline void add_table_flags(CLI::App& command, ReadOptions& read) {
  add_list(command, "--columns", read.columns.keep, "Columns to model (default: all with numbers)");
  add_list(command, "--drop", read.columns.drop, "Columns to leave out");
  add_list(command, "--labels", read.columns.labels, "Columns to carry along and not model");
  add_csv_flags(command, read.csv);
  add_choice<bool>(command, "--empty-rows", read.csv.keep_empty_rows,
                   {{"skip", false}, {"keep", true}},
                   "Whether a row of bare delimiters is an observation");
}

inline void add_data_flags(CLI::App& command, InputArguments& data) {
  add_table_flags(command, data.read);
  add_fields(command, "--triples", "ROW,COLUMN,VALUE", data.read.triples,
             "DATA has one entry on each line, in these columns")
      ->excludes("--labels");
  add_choice<bool>(command, "--absent", data.read.absent_is_zero,
                   {{"zero", true}, {"missing", false}}, "What a sparse file leaves out");
  command.add_flag("--transpose", data.read.transpose,
                   "The columns of a Matrix Market file are the observations");
}

inline CLI::Option* add_skip_flag(CLI::App& command, InputArguments& input) {
  return command.add_flag("--skip-unknown", input.skip_unknown,
                          "Leave out columns, or lines with ids, that the model lacks");
}

inline void add_fact_flags(CLI::App& command, FactArguments& facts) {
  const auto add = [&](std::string name, const std::string& help) {
    std::vector<std::string>& columns = facts.columns[name];
    std::ranges::replace(name, '_', '-');
    return add_list(command, "--" + name, columns, help);
  };
  add_path(command, "--facts", facts.path, "The table that has the columns below (default: DATA)");
  add("covariates", "Known inputs, which the kernel sees after the latents");
  add("covariate_variance", "Their variances, if they are uncertain");
  add("prior_mean", "Each latent dimension's prior mean");
  add("prior_variance", "Each latent dimension's prior variance");
  add("offset", "What each row adds to its means, or to their log or log odds");
  CLI::Option* exposure = add("exposure", "What multiplies each row's mean counts");
  command.add_flag("--library-size", facts.library_size, "The exposure is each row's total")
      ->excludes(exposure);
  CLI::Option* time = add("time", "Each row's time, for a smooth prior over it");
  add("sequence", "Which sequence each row belongs to")->needs(time);
}

inline CLI::Option* add_new_data(CLI::App& command, InputArguments& data, const std::string& help) {
  CLI::Option* path = add_path(command, "DATA", data.path, help);
  add_data_flags(command, data);
  command.get_option("--triples")->needs(path);
  add_skip_flag(command, data)->needs(path);
  add_fact_flags(command, data.facts);
  return path;
}

}  // namespace gplvm::cli
