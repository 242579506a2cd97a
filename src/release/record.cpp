// What a release consists of, and how that is stored.

#include <fmt/format.h>

#include <ctime>
#include <nlohmann/json.hpp>
#include <set>

#include "model/plan.hpp"
#include "release/release.hpp"
#include "store/frozen.hpp"

namespace bld::release {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Member, directory, presets, listed, version, module, facts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Release, name, created, members)

namespace {

constexpr int kRecordFormat = 1;

// It becomes a file's name, and a word in Tcl, Lua and sh.
bool is_safe_name(const std::string& text) {
  return is_word(text, "._+-~") && text.size() < 250 && text[0] != '.' && text[0] != '-';
}

Macros facts_of(const Manifest& manifest) {
  Macros facts{{"compiler", manifest.compiler()},
               {"flags", manifest.input("flags")},
               {"levels", join(manifest.levels(), ",")},
               {"grade", manifest.grade()}};
  for (const gpu::Kind* kind : gpu::kinds()) facts[archs_label(*kind)] = join(kind->own(manifest.gpu_archs), ",");
  for (const Option& option : manifest.about.options) facts["option " + option.name] = option.value;
  return facts;
}

using Members = std::vector<const Member*>;

Difference difference_of(const Member& before, const Member& after) {
  Difference difference{&before, &after};
  for (const auto& [name, value] : before.facts) difference.facts[name].first = value;
  for (const auto& [name, value] : after.facts) difference.facts[name].second = value;
  std::erase_if(difference.facts, [](const auto& fact) { return fact.second.first == fact.second.second; });
  return difference;
}

}  // namespace

void check_name(const std::string& name) {
  if (is_safe_name(name) && name != store::kCurrentRelease) return;
  throw Error::usage("'{}' cannot be the name of a release", name)
      .hint("use letters, digits and ._+-~, as in 2027.1; 'current' is the link to the release in use");
}

Release compose(const std::string& name, std::vector<Member> wanted, const Manifests& manifests) {
  std::stable_partition(wanted.begin(), wanted.end(), [](const Member& member) { return member.listed; });
  Release release{name, std::time(nullptr)};
  Macros taken;  // the prefix of each module
  std::set<std::string> included;
  std::set<std::string> with_default;
  for (Member& member : wanted) {
    if (!included.insert(member.directory).second && !member.listed) continue;
    const Manifest& manifest = manifests.at(member.directory);
    member.version = manifest.version;
    member.module = manifest.version + (member.presets.empty() ? "" : "-" + join(member.presets, "-"));
    const auto [owner, is_new] = taken.try_emplace(manifest.name + "/" + member.module, member.directory);
    if (!is_new && owner->second == member.directory) continue;
    if (!is_new && member.listed) {
      throw Error::usage("two builds of the stack would be the module {}", owner->first)
          .note(owner->second)
          .note(member.directory)
          .hint("rename a preset, or drop one of the entries");
    }
    if (!is_new) member.module += "-" + manifest.hash.substr(0, 8);
    member.facts = facts_of(manifest);
    member.facts["module"] = !member.listed                              ? "hidden"
                             : with_default.insert(manifest.name).second ? "default"
                                                                         : "listed";
    release.members.push_back(std::move(member));
  }
  return release;
}

std::string serialize(const Release& release) {
  Json json = release;
  json["format"] = kRecordFormat;
  return dump_json(std::move(json), 1);
}

Release parse(const std::string& text, const std::string& origin) {
  const auto damaged = [&](std::string_view reason) {
    return Error::failure("the release's record is damaged: {}", reason).at({origin});
  };
  try {
    auto release = parse_stored_json(text, origin, kRecordFormat).get<Release>();
    check_name(release.name);
    for (const Member& member : release.members) {
      if (!is_safe_name(member.module) || !is_safe_name(member.version) ||
          !std::ranges::all_of(split(member.directory, '/'), is_safe_name))
        throw damaged(fmt::format("'{}' is no package", member.directory));
    }
    return release;
  } catch (const Json::exception& error) {
    throw damaged(error.what());
  }
}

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
