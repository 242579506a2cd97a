#include "app/source_listing.hpp"
#include "base/secrets.hpp"
#include "cli/command.hpp"
#include "plan/identity.hpp"
#include "reuse/resolver.hpp"

namespace bld::cli {
namespace {

constexpr size_t kMostFilesShown = 20;

// One package, held against an earlier build of it.
struct Explanation {
  const Package* package = nullptr;
  std::string previous;  // that build's hash; empty if there is none
  bool compared = false;
  std::vector<plan::Change> changes;
};

// The installed build with that hash. Without one, the planned build, or else the latest, of this arch if possible.
std::optional<Manifest> earlier_build(const store::Store& store, const Plan& plan, const Package& package,
                                      const std::string& hash) {
  std::vector<Manifest> all = store.list(package.name);
  if (!hash.empty()) std::erase_if(all, [&](const Manifest& other) { return other.hash != hash; });
  if (all.empty()) return std::nullopt;
  const auto rank = [&](const Manifest& other) {
    std::error_code gone;
    return std::tuple(other.hash == package.hash, other.arch == plan.arch,
                      fs::last_write_time(store.prefix(other) / store::kManifestFile, gone));
  };
  return *std::ranges::max_element(all, [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
}

plan::Change as_change(const reuse::ChangedRead& read) {
  const char* const kind = read.before == state::kAbsent ? "added" : read.now == state::kAbsent ? "removed" : "changed";
  plan::Change change{describe_read(read.key), kind};
  if (change.kind == "changed") change.lines = {{false, 1, read.before}, {true, 1, read.now}};
  return change;
}

std::vector<plan::Change> changes_since(const Manifest& earlier, const Package& package, reuse::Witness& witness) {
  if (earlier.hash != package.hash)
    return plan::compare_inputs(without_secrets(earlier.inputs), without_secrets(package.inputs));
  std::vector<plan::Change> changes;
  for (const reuse::ChangedRead& read : witness.changes(earlier, package)) changes.push_back(as_change(read));
  for (const Variant& variant : package.variants) {
    const Artifact* artifact = earlier.find(variant.level);
    if (artifact == nullptr) continue;
    for (plan::Change& change : plan::compare_inputs(artifact->inputs, variant.inputs)) {
      change.level = variant.level;
      changes.push_back(std::move(change));
    }
  }
  return changes;
}

// A target that was never built has no changes that could lead to them.
void add_changed_dependencies(const store::Store& store, const Plan& plan, std::vector<Explanation>& found,
                              std::set<std::string>& seen) {
  for (const Package* dependency : plan.build_closure(*found.front().package)) {
    const auto earlier = dependency->system ? std::nullopt : earlier_build(store, plan, *dependency, "");
    if (earlier && earlier->hash != dependency->hash && seen.insert(dependency->name).second) {
      found.push_back({dependency, earlier->hash});
    }
  }
}

// The target first, then each dependency that a change leads to.
std::vector<Explanation> explain_target(const store::Store& store, const Plan& plan, reuse::Witness& witness,
                                        const std::string& hash) {
  std::vector<Explanation> found{{&plan.at(plan.targets.front()), hash}};
  std::set<std::string> seen{plan.targets.front()};
  for (size_t index = 0; index < found.size(); ++index) {
    const Package& package = *found[index].package;
    const auto earlier = package.system ? std::nullopt : earlier_build(store, plan, package, found[index].previous);
    if (!earlier && index == 0) add_changed_dependencies(store, plan, found, seen);
    if (!earlier) continue;
    const std::vector<plan::Change> changes = changes_since(*earlier, package, witness);
    found[index] = {&package, earlier->hash, true, changes};
    for (const plan::Change& change : changes) {
      const std::string name = change.dependency();
      if (name.empty() || change.kind != "changed" || !seen.insert(name).second) continue;
      // The input of a variant holds a key, and that of a package the dependency's hash.
      Explanation next{&plan.at(name), change.level.empty() ? change.lines.front().text : ""};
      for (const Dependency& old : earlier->dependencies) {
        if (old.name != name || !next.package->system) continue;
        next.changes =
            plan::compare_inputs({{"version", old.version}, {"prefix", old.system_prefix}},
                                 {{"version", next.package->version}, {"prefix", next.package->system->prefix}});
      }
      found.push_back(std::move(next));
    }
  }
  return found;
}

std::string verdict(const Explanation& entry, const reuse::Decision& decision) {
  const Package& package = *entry.package;
  const std::string earlier = entry.previous.substr(0, 8);
  if (package.system) return entry.previous.empty() ? "a system package" : "a system package, whose probe now differs";
  if (entry.previous.empty()) return "no earlier build is installed";
  if (!entry.compared) return fmt::format("its earlier build {} is not installed any more", earlier);
  if (entry.previous != package.hash) return fmt::format("hash {}, and {} before", package.hash.substr(0, 8), earlier);
  Strings reasons;
  for (size_t i = 0; i < package.variants.size(); ++i) {
    if (decision.variants[i].action == reuse::Action::kReuse) continue;
    reasons.push_back(fmt::format("{}: {}", package.variants[i].level, decision.variants[i].reason));
  }
  return reasons.empty() ? "installed, and no input has changed" : join(reasons, "; ");
}

// `files` are those that differ in a source folder.
std::string change_text(const plan::Change& change, const std::vector<plan::Change>& files) {
  std::string text =
      fmt::format("  {} {}{}\n", change.label, change.kind, change.level.empty() ? "" : " for " + change.level);
  for (size_t i = 0; i < std::min(files.size(), kMostFilesShown); ++i) {
    text += fmt::format("    {} {}\n", files[i].label, files[i].kind);
  }
  if (files.size() > kMostFilesShown) text += fmt::format("    and {} more\n", files.size() - kMostFilesShown);
  if (!change.dependency().empty() || !files.empty()) return text;
  // The lines of a file that came or went say no more than its name.
  const bool is_file = change.label.starts_with("file ");
  if (is_file && change.kind != "changed") return text;
  for (const plan::ChangedLine& line : change.lines) {
    text += fmt::format("    {} {}{}\n", line.added ? '+' : '-', is_file ? fmt::format("{}: ", line.number) : "",
                        line.text);
  }
  return text;
}

// Adds it to both forms of the answer.
void describe_change(const plan::Change& change, const std::vector<plan::Change>& files, std::string& text,
                     Json& list) {
  text += change_text(change, files);
  Json paths = Json::array();
  for (const plan::Change& file : files) paths.push_back({{"path", file.label}, {"kind", file.kind}});
  Json added = Json::array();
  Json removed = Json::array();
  for (const plan::ChangedLine& line : change.lines) {
    (line.added ? added : removed).push_back({{"line", line.number}, {"text", line.text}});
  }
  Json entry{{"input", change.label}, {"kind", change.kind}, {"level", change.level},
             {"removed", removed},    {"added", added},      {"files", paths}};
  list.push_back(std::move(entry));
}

// From the manifests alone: the two, and then each pair of dependencies that differ and are still installed.
int show_two_builds(Cli& cli, const Strings& targets) {
  app::Project& project = cli.project();
  std::vector<std::pair<Manifest, Manifest>> pairs{{project.installed(targets[0]), project.installed(targets[1])}};
  std::set<std::string> seen;
  std::string text;
  Json packages = Json::array();
  for (size_t next = 0; next < pairs.size(); ++next) {
    const auto [before, after] = std::move(pairs[next]);
    text += fmt::format("{} {}: hash {:.8}, and {:.8} before\n", after.name, after.version, after.hash, before.hash);
    Json changes = Json::array();
    for (const plan::Change& change : plan::compare_inputs(before.inputs, after.inputs)) {
      describe_change(change, {}, text, changes);
      if (change.dependency().empty() || !seen.insert(change.dependency()).second) continue;
      const std::vector<Manifest> builds = project.store().list(change.dependency());
      const auto first = std::ranges::find(builds, before.input(change.label), &Manifest::hash);
      const auto second = std::ranges::find(builds, after.input(change.label), &Manifest::hash);
      if (first != builds.end() && second != builds.end()) pairs.emplace_back(*first, *second);
    }
    for (const auto& [key, state] : before.variants[0].reads) {
      // Nothing else tells why a package of a release was built again.
      const auto now = after.variants[0].reads.find(key);
      if (key.starts_with("files ") || now == after.variants[0].reads.end() || states_agree(state, now->second))
        continue;
      describe_change(as_change({key, state, now->second}), {}, text, changes);
    }
    packages.push_back({{"name", after.name},
                        {"version", after.version},
                        {"hash", after.hash},
                        {"previous", before.hash},
                        {"changes", std::move(changes)}});
  }
  cli.answer({{"packages", std::move(packages)}}, report::printable(text));
  return 0;
}

int show_explanation(Cli& cli) {
  const std::string target = cli.text("package");
  if (cli.has("other")) return show_two_builds(cli, {target, cli.text("other")});
  app::Project& project = cli.project();
  const std::optional<Manifest> named = has_text(target, "/") ? std::optional(project.installed(target)) : std::nullopt;
  const Plan plan = project.planner().plan({named ? named->name : target});
  reuse::Witness witness(project.settings(), plan, project.planner().platform());
  const reuse::Decisions decisions = reuse::Resolver(plan, project.store(), witness, nullptr, {}).forecast();
  std::string text;
  Json packages = Json::array();
  for (const Explanation& entry : explain_target(project.store(), plan, witness, named ? named->hash : "")) {
    const Package& package = *entry.package;
    const reuse::Decision& decision = decisions.at(package.name);
    text += fmt::format("{} {}: {}\n", package.name, package.version, verdict(entry, decision));
    Json lineage = Json::array();
    std::map<std::string, Strings> levels;
    const bool is_told = decision.installed && package.name == plan.targets[0];
    for (const Artifact& artifact : is_told ? decision.installed->variants : std::vector<Artifact>()) {
      if (artifact.lineage.history.empty()) continue;
      levels[artifact.lineage.history].push_back(artifact.level);
      lineage.push_back({{"level", artifact.level}, {"text", artifact.lineage.history}});
    }
    for (const auto& [history, names] : levels) text += fmt::format("  {}: {}\n", join(names, ", "), history);
    Json changes = Json::array();
    for (const plan::Change& change : entry.changes) {
      const auto files = app::changed_source_files(project.store(), package, change.label, entry.previous);
      describe_change(change, files, text, changes);
    }
    packages.push_back({{"name", package.name},
                        {"version", package.version},
                        {"hash", package.hash},
                        {"previous", entry.previous},
                        {"action", reuse::action_name(decision.action)},
                        {"reason", verdict(entry, decision)},
                        {"cutoff", std::move(lineage)},
                        {"changes", std::move(changes)}});
  }
  cli.answer({{"packages", std::move(packages)}}, report::printable(text));
  return 0;
}

const Registered kExplain("explain", "Show which input has changed since a package's last build", "bld explain ucx",
                          show_explanation,
                          {arg::word("package", "PKG or PKG@VERSION; or PKG/HASH, the build to hold the plan against"),
                           arg::word("other", "A second installed build, to compare with the first", Need::kOptional)});

}  // namespace
}  // namespace bld::cli
