#include "env/steps.hpp"

#include <deque>
#include <set>

namespace bld::env {
namespace {

constexpr std::string_view kNameCharacters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789";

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

}  // namespace

bool is_variable_name(std::string_view text) {
  return !text.empty() && (text[0] < '0' || text[0] > '9') &&
         text.find_first_not_of(kNameCharacters) == std::string_view::npos;
}

Value Value::parse(std::string_view text, const Macros& known) {
  Value value;
  const auto add_text = [&](std::string_view more) {
    if (value.pieces.empty() || value.pieces.back().is_variable) value.pieces.emplace_back();
    value.pieces.back().text += more;
  };
  while (!text.empty()) {
    const bool braced = text.starts_with("${");
    const size_t start = braced ? 2 : 1;
    const size_t end = text[0] != '$' ? 1 : std::min(text.size(), text.find_first_not_of(kNameCharacters, start));
    const std::string name(text.substr(start, end - start));
    if (!is_variable_name(name) || (braced && text.substr(end, 1) != "}")) {
      add_text(text.substr(0, 1));
      text.remove_prefix(1);
      continue;
    }
    if (const auto entry = known.find(name); entry != known.end()) {
      add_text(entry->second);
    } else {
      value.pieces.push_back({name, true});
    }
    text.remove_prefix(end + (braced ? 1 : 0));
  }
  if (value.pieces.empty()) add_text("");
  return value;
}

std::string Value::text() const {
  std::string all;
  for (const Piece& piece : pieces) all += piece.is_variable ? "${" + piece.text + "}" : piece.text;
  return all;
}

Steps merge_prepends(const Steps& steps) {
  Steps result;
  std::map<std::string, Batch> batches;
  for (const Step& step : steps) {
    const bool can_wait = step.prepends() && !step.if_answer;
    const bool is_foreign = step.kind == Step::Kind::kSource || step.kind == Step::Kind::kCommand;
    const Strings reads =
        mapped(without(step.value.pieces, std::not_fn(&Value::Piece::is_variable)), &Value::Piece::text);
    std::erase_if(batches, [&](const auto& entry) {
      const auto& [name, batch] = entry;
      const bool is_due = is_foreign || contains(reads, name) || batch.reads.contains(step.name) ||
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
    batch.reads.insert(reads.begin(), reads.end());
  }
  for (const auto& [name, batch] : batches) result.push_back(batch.merged(name));
  return result;
}

}  // namespace bld::env
