#include "isa/studies.hpp"

namespace bld::isa {

Studies::Studies(const CodeMap& map, OtherMeans means)
    : map_(map),
      facts_(find_cpu_sources(map)),
      resolvers_(map.code().resolvers.begin(), map.code().resolvers.end()),
      means_(means) {}

void Studies::renew_budget() {
  budget_ = 400'000;
  // So that a large file costs a fixed multiple of reading it once.
  for (const Function& function : map_.functions()) budget_ += (function.end - function.start) / 16;
}

Studies::Study& Studies::of(const Function& function) {
  const auto [entry, is_new] = studies_.try_emplace(function.start, Study{&function});
  Study& study = entry->second;
  if (is_new) study.body = read_body(map_, function);
  return study;
}

size_t Studies::meeting_of(Study& study, size_t step) {
  const auto [entry, is_new] = study.meetings.try_emplace(step, Body::kNowhere);
  if (is_new && afford(study.body.steps.size() / 16)) {
    if (const auto later = study.body.unavoidable_after(step); !later.empty()) entry->second = later.front();
  }
  return entry->second;
}

bool Studies::is_unavoidable(Study& study, size_t step) {
  if (study.unavoidable.empty()) {
    study.unavoidable.resize(study.body.steps.size());
    for (const size_t later : study.body.unavoidable_after(0)) study.unavoidable[later] = true;
  }
  return step == 0 || study.unavoidable[step];
}

bool Studies::afford(size_t steps) {
  budget_ -= std::min(steps, budget_);
  return budget_ > 0;
}

}  // namespace bld::isa
