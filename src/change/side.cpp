#include "change/side.hpp"
#include "fetch/image.hpp"

#include <fmt/format.h>
#include <set>
#include <span>

namespace bld::change {

std::optional<fs::path> find_config(const Checkouts& checkouts, const std::string& side, config::Options options) {
  for (fs::path folder = fs::current_path(); !options.config; folder = folder.parent_path()) {
    if (fs::exists(checkouts.in_copy(side, folder / "build.yaml"))) return folder / "build.yaml";
    if (folder == checkouts.repository() || !folder.has_relative_path()) break;
  }
  options.installed_config = app::Installation::find().config;
  const fs::path file = config::find_config_file(options);
  return file.empty() ? std::nullopt : std::optional(file);
}

config::Config settings_of_side(const Checkouts& checkouts, const std::string& side, config::Options options) {
  options.installed_config = app::Installation::find().config;
  options.libexec = app::Installation::find().libexec;
  const fs::path file = options.config.value_or("");
  if (!file.empty() && os::is_within(file, checkouts.repository())) {
    options.config = checkouts.in_copy(side, file);
    if (!fs::exists(*options.config)) {
      throw Error::usage(
          fmt::format("the {} has no {}", side, file.lexically_relative(checkouts.repository()).string()))
          .hint("commit it there, or pass one from outside the repository with --config");
    }
  }
  config::Config settings = config::load_settings(options);
  const auto input = [&](fs::path& path) { path = checkouts.in_copy(side, checkouts.real(side, path)); };
  const auto outside = [&](fs::path& path) { path = checkouts.real(side, path); };
  std::ranges::for_each(settings.specs, input);
  std::ranges::for_each(settings.toolfiles, input);
  std::ranges::for_each(settings.upstreams, outside);
  outside(settings.root);
  // An image is seldom committed.
  if (const fs::path image = fetch::image_path(settings.image_source); !image.empty() && !fs::exists(image)) {
    settings.image_source = replace_all(settings.image_source, image.native(), checkouts.real(side, image).native());
  }
  for (auto& entry : settings.packages) {
    if (fs::path& source = entry.second.source; !source.empty()) fs::exists(source) ? input(source) : outside(source);
  }
  for (auto& cache : settings.caches) cache = checkouts.real(side, cache);
  // A prefix is hashed, and must be the same on both sides.
  for (auto& entry : settings.system) outside(entry.second.prefix);
  // What a change compiles must reach no other build, and the base may be no more trusted.
  settings.private_compile_cache = checkouts.scratch("compile-cache");
  return settings;
}

void Side::plan_all(const Strings& targets) {
  if (targets.empty()) return;
  Strings good;
  try {
    plan_ = project_.planner().plan(targets);
  } catch (const Error&) {
    for (const auto& target : targets) {
      try {
        project_.planner().plan({target});
        good.push_back(target);
      } catch (const Error& error) {
        errors_[target] = error.render();
      }
    }
  }
  if (!good.empty()) plan_ = project_.planner().plan(good);
}

void Side::build(Strings targets, const std::function<void(const Event&)>& show, Failures& known) {
  const auto identity = [](const Package& package) {
    std::string text = package.hash;
    for (const Variant& variant : package.variants) text += variant.key;
    return text;
  };
  std::set<std::string> failing;
  std::erase_if(targets, [&](const std::string& name) {
    std::vector<const Package*> needed = plan_.build_closure(plan_.at(name));
    needed.push_back(&plan_.at(name));
    std::erase_if(needed, [&](const Package* package) { return !known.contains(identity(*package)); });
    for (const Package* package : needed) {
      if (failing.insert(package->name).second) append(events_, known.at(identity(*package)));
    }
    return !needed.empty();
  });
  if (targets.empty()) return;
  EventStream stream;
  const size_t before = events_.size();
  stream.listen([&](const Event& event) {
    events_.push_back(event);
    show(event);
  });
  request_.targets = targets;
  project_.build(request_, stream);
  std::map<std::string, std::vector<Event>> verdicts;
  for (const Event& event : std::span(events_).subspan(before)) {
    if (const auto* ready = event.as<event::VariantReady>()) verdicts[ready->package].push_back(event);
    if (const auto* failed = event.as<event::Failed>(); failed != nullptr && plan_.find(failed->package) != nullptr) {
      verdicts[failed->package].push_back(event);
      known[identity(plan_.at(failed->package))] = verdicts[failed->package];
    }
  }
  for (const Event& event : events_) {
    const auto* done = event.as<event::Installed>();
    const Package* package = done != nullptr ? plan_.find(done->package) : nullptr;
    if (package == nullptr) continue;
    if (auto manifest = store().find(plan_.directory(*package))) installed_[package->name] = std::move(*manifest);
  }
}

}  // namespace bld::change
