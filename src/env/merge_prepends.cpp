#include <deque>
#include <set>

#include "env/steps.hpp"

namespace bld::env {
namespace {

// The prepends to one variable that have been held back.
struct Batch {
  Step::Kind kind;
  std::deque<Value> folders;  // the latest first
  std::set<std::string> reads;

  Step merged(const std::string& name) const {
    Step step{kind, name};
    std::set<std::string> seen;
    for (const Value& folder : folders) {
      if (!seen.insert(folder.text()).second) continue;
      if (!step.value.pieces.empty()) step.value.pieces.push_back({":"});
      append(step.value.pieces, folder.pieces);
    }
    return step;
  }
};

std::set<std::string> variables_read(const Value& value) {
  std::set<std::string> names;
  for (const auto& piece : value.pieces) {
    if (piece.is_variable) names.insert(piece.text);
  }
  return names;
}

}  // namespace

Steps merge_prepends(const Steps& steps) {
  Steps result;
  std::map<std::string, Batch> batches;
  for (const Step& step : steps) {
    const bool can_wait = step.prepends() && !step.if_answer;
    const bool is_foreign = step.kind == Step::Kind::kSource || step.kind == Step::Kind::kCommand;
    std::set<std::string> reads = variables_read(step.value);
    std::erase_if(batches, [&](const auto& entry) {
      const auto& [name, batch] = entry;
      const bool is_due = is_foreign || reads.contains(name) || batch.reads.contains(step.name) ||
                          (name == step.name && !(can_wait && batch.kind == step.kind));
      if (is_due) result.push_back(batch.merged(name));
      return is_due;
    });
    if (!can_wait) {
      result.push_back(step);
      continue;
    }
    Batch& batch = batches.try_emplace(step.name, Batch{step.kind}).first->second;
    batch.folders.push_front(step.value);
    batch.reads.merge(reads);
  }
  for (const auto& [name, batch] : batches) result.push_back(batch.merged(name));
  return result;
}

}  // namespace bld::env
