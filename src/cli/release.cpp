#include "app/sharing.hpp"
#include "cli/command.hpp"
#include "store/frozen.hpp"

namespace bld::cli {
namespace {

Json release_json(const store::Store& store, const release::Release& made) {
  Json modules = Json::array();
  for (const release::Member& member : made.members) {
    modules.push_back({{"name", member.package() + "/" + member.module},
                       {"hidden", !member.listed},
                       {"prefix", store.root() / member.directory}});
  }
  return {{"name", made.name},
          {"created", format_time(made.created)},
          {"current", release::current_name(store) == made.name},
          {"modulefiles", store.root() / release::module_folder(made.name)},
          {"modules", std::move(modules)}};
}

int show_new_release(Cli& cli, const release::Release& made) {
  const store::Store& store = cli.project().store();
  Strings names;
  for (const release::Member& member : made.members) {
    if (member.listed) names.push_back(member.package() + "/" + member.module);
  }
  cli.answer(release_json(store, made),
             fmt::format("The release {} has {}.\nTry it:     module use {}\nPublish it: {} release use {}\n",
                         made.name, some_of(names), (store.root() / release::module_folder(made.name)).string(),
                         cli.invocation(), made.name));
  return 0;
}

int create_release(Cli& cli) { return show_new_release(cli, app::create_release(cli.stack(), cli.text("name"))); }

int install_release(Cli& cli) {
  app::install_release(cli.project(), cli.text("name"), cli.has("--force-relocation"));
  return show_new_release(cli, release::read(cli.project().store(), cli.text("name")));
}

int remove_release(Cli& cli) {
  const std::string name = cli.text("name");
  release::remove(cli.project().store(), name);
  cli.answer({{"removed", name}}, fmt::format("Removed the release {}. 'gc --keep 1' frees its packages.\n", name));
  return 0;
}

int use_release(Cli& cli) {
  const std::string name = cli.text("name");
  const store::Store& store = cli.project().store();
  const std::string before = release::current_name(store);
  release::use(store, name);
  cli.answer({{"current", name}, {"previous", before}},
             fmt::format("{} is now the release {}{}.\n",
                         (store.root() / store::kReleaseFolder / store::kCurrentRelease).string(), name,
                         before.empty() || before == name ? "" : ", and was " + before));
  return 0;
}

int list_releases(Cli& cli) {
  const store::Store& store = cli.project().store();
  std::vector<release::Release> all;
  for (const auto& name : store::release_names(store)) all.push_back(release::read(store, name));
  std::ranges::stable_sort(all, {}, &release::Release::created);
  std::vector<Strings> rows{{"Release", "Created", "Modules", "Hidden", "State"}};
  Json releases = Json::array();
  for (const release::Release& next : all) {
    const auto count = [&](bool listed) {
      return std::to_string(std::ranges::count(next.members, listed, &release::Member::listed));
    };
    releases.push_back(release_json(store, next));
    rows.push_back({next.name, format_time(next.created).substr(0, kDateLength), count(true), count(false),
                    releases.back()["current"] == true ? "current" : ""});
  }
  cli.answer({{"releases", std::move(releases)}},
             all.empty() ? "There is no release in " + store.root().string() + "\n" : report::format_table(rows));
  return 0;
}

int show_differences(Cli& cli) {
  const release::Release before = release::read(cli.project().store(), cli.text("from"));
  const release::Release after = release::read(cli.project().store(), cli.text("to"));
  const auto version = [](const release::Member* member) { return member != nullptr ? member->version : ""; };
  const auto shown = [](const std::string& value) { return value.empty() ? "-" : report::printable(value); };
  std::vector<Strings> rows{{"Package", "Presets", before.name, after.name, "Change"}};
  Json changes = Json::array();
  for (const release::Difference& next : release::compare(before, after)) {
    const release::Member& member = next.any();
    const char* kind = next.before == nullptr                            ? "added"
                       : next.after == nullptr                           ? "removed"
                       : next.before->version != next.after->version     ? "version"
                       : next.before->directory != next.after->directory ? "rebuilt"
                                                                         : "changed";
    Strings texts{kind};
    Json facts = Json::object();
    for (const auto& [name, values] : next.facts) {
      texts.push_back(fmt::format("{} {} -> {}", name, shown(values.first), shown(values.second)));
      facts[name] = {{"from", values.first}, {"to", values.second}};
    }
    rows.push_back({member.package() + (member.listed ? "" : " (hidden)"), shown(join(member.presets, ",")),
                    shown(version(next.before)), shown(version(next.after)), join(texts, "; ")});
    changes.push_back({{"name", member.package()},
                       {"presets", member.presets},
                       {"hidden", !member.listed},
                       {"kind", kind},
                       {"from", version(next.before)},
                       {"to", version(next.after)},
                       {"facts", std::move(facts)}});
  }
  cli.answer({{"changes", std::move(changes)}},
             rows.size() == 1 ? "Both have the same builds.\n" : report::format_table(rows));
  return 0;
}

const Registered kRelease("release", "Freeze the stack, publish it, and roll back", "bld release create 2027.1");
const Registered kReleaseCreate("release create", "Freeze the built stack, with its modules",
                                "bld release create 2027.1", create_release,
                                {arg::word("name", "A name that no release has")});
const Registered kReleaseUse("release use", "Point ROOT/releases/current at a release", "bld release use 2027.1",
                             use_release, {arg::word("name", "The release; an earlier one rolls back")});
const Registered kReleaseList("release list", "List the releases", "bld release list", list_releases);
const Registered kReleaseDiff("release diff", "Show what has changed between two releases",
                              "bld release diff current 2027.2", show_differences,
                              {arg::word("from", "A release, or 'current'"), arg::word("to", "Another")});
const Registered kReleaseRemove("release remove", "Remove a release, and leave its packages to 'gc'",
                                "bld release remove 2026.4", remove_release,
                                {arg::word("name", "A release that is not in use")});
const Registered kReleaseInstall("release install", "Install a release from a binary cache, with no specs",
                                 "bld release install 2027.1 --cache site-cache --trust site.pub", install_release,
                                 {arg::word("name", "The release"),
                                  arg::flag("--force-relocation", "Take even what has paths that cannot be changed")});

}  // namespace
}  // namespace bld::cli
