#include "plan/generators.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "model/json.hpp"

namespace bld::plan {
namespace {

constexpr std::string_view kGeneratorFile = "cmsdist_packages.py";
constexpr std::string_view kCommandPrefix = "cmd:";
constexpr std::string_view kAdapter =
#include "generator_adapter.inc"
    ;

bool has_generators(const fs::path& folder) {
  std::error_code ignored;
  return std::any_of(fs::directory_iterator(folder, ignored), fs::directory_iterator(), [&](const auto& entry) {
    return entry.is_directory(ignored) && fs::exists(entry.path() / kGeneratorFile, ignored);
  });
}

Error generator_error(const std::string& what, const os::Result& result, const fs::path& generator) {
  constexpr size_t kShownLines = 6;
  Error error = Error::usage("{} {}", what, result.timed_out ? "did not end within 60 s" : "failed");
  const Strings said = lines(result.err);
  for (size_t at = said.size() - std::min(said.size(), kShownLines); at < said.size(); ++at)
    error = error.note(said[at]);
  if (has_text(generator.native(), " ")) error = error.note("this path holds a blank, which the generator must quote");
  return error.at({generator})
      .hint(
          "generators need python3, and have no network; a spec of the package's name in any spec folder is used in "
          "their place");
}

}  // namespace

Generators::Generators(const Settings& settings, const std::string& arch, platform::Platform& platform)
    : settings_(settings),
      arch_(arch),
      box_(planning_box(platform, settings)),
      recall_(platform.memo()),
      pool_(box_, settings.jobs, settings.libexec / "bld-shim") {}

void Generators::load() {
  if (loaded_) return;
  for (const fs::path& folder : settings_.specs) {
    if (has_generators(folder)) load_folder(folder);
  }
  loaded_ = true;
}

void Generators::load_folder(const fs::path& folder) {
  const fs::path temporary = settings_.sandbox ? "/tmp" : settings_.cache_dir / "plan";
  if (!settings_.sandbox) fs::create_directories(temporary);
  Strings command{"python3", "-I", "-B", "-c", std::string(kAdapter), folder, arch_, temporary};
  if (const auto targets = settings_.defines.find("package_vectorization"); targets != settings_.defines.end()) {
    append(command, words(replace_all(targets->second, "%{nil}", "")));
  }
  std::vector<Job> jobs{{shell_join(command), "listing the generated packages"}};
  run(jobs, folder);
  if (const auto& error = jobs[0].error) throw Error(*error);
  const Json table = parse_json(jobs[0].output, "the list of generated packages");
  for (const auto& entry : table.items()) {
    offers_.try_emplace(entry.key(), Offer{folder, entry.value().at("generator"), entry.value().at("lines")});
  }
}

void Generators::run(std::vector<Job>& jobs, const fs::path& generator) {
  const auto key = [&](const Job& job) {
    return trace::pack_fields({"generator", job.command, settings_.sandbox ? "sandboxed" : ""});
  };
  std::vector<Job*> due;
  for (Job& job : jobs) {
    if (auto known = recall_.find(key(job))) {
      job.output = std::move(*known);
    } else {
      due.push_back(&job);
    }
  }
  if (due.empty()) return;
  std::vector<std::vector<os::Access>> used(due.size());
  pool_.run(due.size(), [&](size_t index, trace::Shell& shell) {
    os::Result result = shell.run(due[index]->command);
    if (!result.ok()) due[index]->error = generator_error(due[index]->what, result, generator);
    due[index]->output = std::move(result.out);
    used[index] = shell.take_accesses();
  });
  std::map<std::string, std::string> outputs;
  std::vector<os::Access> accesses;
  for (size_t index = 0; index < due.size(); ++index) {
    if (!due[index]->error) outputs[key(*due[index])] = due[index]->output;
    append(accesses, used[index]);
  }
  recall_.store(outputs, accesses, box_);
}

Strings Generators::names() {
  load();
  Strings all = keys_of(offers_);
  std::ranges::sort(all);
  return all;
}

std::vector<GeneratedSpec> Generators::make(const Strings& names) {
  if (!names.empty()) load();
  std::map<fs::path, Strings> by_generator;
  for (const auto& name : names) {
    const auto offer = offers_.find(name);
    if (offer != offers_.end())
      by_generator[offer->second.folder / offer->second.generator / kGeneratorFile].push_back(name);
  }
  std::vector<GeneratedSpec> specs;
  for (const auto& [generator, offered] : by_generator) {
    std::vector<Job> jobs;
    for (const auto& name : offered) {
      for (const auto& line : offers_.at(name).lines) {
        if (line.starts_with(kCommandPrefix)) {
          jobs.push_back({line.substr(kCommandPrefix.size()), fmt::format("generating '{}'", name)});
        }
      }
    }
    run(jobs, generator);
    auto job = jobs.begin();
    for (const auto& name : offered) {
      GeneratedSpec& spec = specs.emplace_back(GeneratedSpec{.name = name, .folder = offers_.at(name).folder});
      std::string text;
      for (const auto& line : offers_.at(name).lines) {
        if (line.starts_with(kCommandPrefix) && !spec.error) spec.error = job->error;
        text += line.starts_with(kCommandPrefix) ? (job++)->output : line;
        if (!text.ends_with('\n')) text += '\n';
      }
      const std::string shown = fmt::format("{}({})", generator.string(), name);
      if (!spec.error) spec.file = std::make_shared<const rpmspec::File>(shown, name + ".spec", text);
    }
  }
  return specs;
}

}  // namespace bld::plan
