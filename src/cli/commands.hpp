// Each command has its arguments here, its flags in main.cpp and its work in a file of its own.
// It returns the exit status, or throws.
#pragma once

#include <string>

#include "gplvm/fit.hpp"
#include "gplvm/io.hpp"

namespace gplvm::cli {

struct FitArguments {
  std::string data;
  std::string output;
  CsvOptions csv;
  FitOptions options;
  bool json = false;
};
int run_fit(const FitArguments& arguments);

struct TransformArguments {
  std::string model;
  std::string output;
  bool variances = false;
};
int run_transform(const TransformArguments& arguments);

struct DemoArguments {
  FitOptions options;
  bool json = false;
};
int run_demo(const DemoArguments& arguments);

int run_doctor();

}  // namespace gplvm::cli
