#pragma once

#include "cubbench.hpp"

struct Case {
  std::string algorithm;
  size_t elements;
  bool correct;  // the GPU's result is the CPU's
  std::vector<double> seconds;
};

// Every algorithm, on the same seeded input of that size.
std::vector<Case> run_cases(size_t elements, int samples);
