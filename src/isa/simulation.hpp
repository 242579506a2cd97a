#pragma once

#include "isa/model_cpu.hpp"
#include "isa/path_state.hpp"
#include "isa/studies.hpp"

namespace bld::isa {

struct Visit {
  Reach reach = Reach::kNever;
  bool decided = false;  // a test of the CPU has led there

  void raise(Reach least, bool by_test) {
    decided = least > reach ? by_test : decided && (by_test || least < reach);
    reach = std::max(reach, least);
  }
};

// What one function does on a given CPU.
struct Behaviour {
  // The functions and data whose addresses it calls, stores or hands on, and not just loads.
  std::map<Address, Visit> uses;
  bool complete = false;  // if not, the rest tells nothing
  std::vector<Visit> steps;
  std::map<size_t, Visit> taken;  // by the step of a branch to another function
};

using Simulation = std::map<Address, Behaviour>;  // by the start of the function

// Runs the functions that have to do with the CPU, with that CPU's answers to cpuid and with all else unknown. A branch
// whose outcome is known goes one way, and any other both.
Simulation simulate(Studies& studies, const ModelCpu& cpu);

// Finds which functions and variables have to do with the CPU, by following the answers of `oldest` and of a CPU that
// has everything.
void learn_cpu_facts(Studies& studies, const ModelCpu& oldest);

}  // namespace bld::isa
