#include "release/release.hpp"

namespace bld::release {
namespace {

using Members = std::vector<const Member*>;

Difference difference_of(const Member& before, const Member& after) {
  Difference difference{&before, &after};
  for (const auto& [name, value] : before.facts) difference.facts[name].first = value;
  for (const auto& [name, value] : after.facts) difference.facts[name].second = value;
  std::erase_if(difference.facts, [](const auto& fact) { return fact.second.first == fact.second.second; });
  return difference;
}

}  // namespace

std::vector<Difference> compare(const Release& before, const Release& after) {
  std::map<std::string, std::pair<Members, Members>> packages;
  for (const Member& member : before.members) packages[member.package()].first.push_back(&member);
  for (const Member& member : after.members) packages[member.package()].second.push_back(&member);
  std::vector<Difference> differences;
  for (auto& entry : packages) {
    Members& olds = entry.second.first;
    Members& news = entry.second.second;
    const auto pair_up = [&](const auto& key) {
      std::erase_if(news, [&](const Member* next) {
        const auto old = std::ranges::find_if(olds, [&](const Member* other) { return key(*other) == key(*next); });
        if (old == olds.end()) return false;
        Difference difference = difference_of(**old, *next);
        if (!difference.facts.empty() || (*old)->directory != next->directory)
          differences.push_back(std::move(difference));
        olds.erase(old);
        return true;
      });
    };
    pair_up([](const Member& member) { return std::tie(member.presets, member.version); });
    pair_up([](const Member& member) { return member.presets; });
    for (const Member* member : olds) differences.push_back({member, nullptr});
    for (const Member* member : news) differences.push_back({nullptr, member});
  }
  return differences;
}

}  // namespace bld::release
