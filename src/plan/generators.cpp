#include "plan/generators.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "model/json.hpp"
#include "plan/quick_start.hpp"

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
  Error error = Error::usage(fmt::format("{} {}", what, result.timed_out ? "did not end within 60 s" : "failed"));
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

Generators::Generators(const Settings& settings, const std::string& arch, const Host& host, Memo& memo)
    : settings_(settings), arch_(arch), machine_(host.distribution + " " + host.machine), memo_(memo) {}

void Generators::load(ShellPool& pool) {
  if (loaded_) return;
  for (const fs::path& folder : settings_.specs) {
    if (!has_generators(folder)) continue;
    // Outside the sandbox, a generator can read files that no trace shows.
    if (settings_.sandbox && !tracer_) tracer_.emplace(settings_);
    load_folder(folder, pool);
  }
  loaded_ = true;
}

void Generators::load_folder(const fs::path& folder, ShellPool& pool) {
  const fs::path temporary = settings_.sandbox ? "/tmp" : settings_.cache_dir / "plan";
  if (!settings_.sandbox) fs::create_directories(temporary);
  Strings command{"python3", "-I", "-B", "-c", std::string(kAdapter), folder, arch_, temporary};
  if (const auto targets = settings_.defines.find("package_vectorization"); targets != settings_.defines.end()) {
    append(command, words(replace_all(targets->second, "%{nil}", "")));
  }
  std::vector<Job> jobs{{shell_join(command), "listing the generated packages"}};
  run(jobs, folder, pool);
  if (const auto& error = jobs[0].error) throw Error(*error);
  const Json table = parse_json(jobs[0].output, "the list of generated packages");
  for (const auto& entry : table.items()) {
    offers_.try_emplace(entry.key(), Offer{folder, entry.value().at("generator"), entry.value().at("lines")});
  }
}

void Generators::run(std::vector<Job>& jobs, const fs::path& generator, ShellPool& pool) {
  const auto key = [&](const Job& job) { return "generator " + machine_ + "\n" + job.command; };
  std::vector<Job*> due;
  for (Job& job : jobs) {
    // The layout's digest, the files read, and the output.
    const Strings known = tracer_ ? unpack_fields(memo_.find(key(job)).value_or("")) : Strings();
    if (tracer_ && known.size() == 3 && known[0] == tracer_->layout_digest() &&
        tracer_->is_current(unpack_fields(known[1]))) {
      job.output = known[2];
    } else {
      due.push_back(&job);
    }
  }
  if (due.empty()) return;

  if (tracer_) tracer_->start();
  pool.run(due.size(), [&](size_t index, sandbox::Shell& shell) {
    os::Result result = shell.run(with_fewer_processes(due[index]->command));
    if (!result.ok()) due[index]->error = generator_error(due[index]->what, result, generator);
    due[index]->output = std::move(result.out);
  });
  const std::optional<Strings> reads = tracer_ ? tracer_->finish() : std::nullopt;
  if (!tracer_ || !reads) return;
  // The adapter must have opened the generators. If that went unseen, this file system cannot be traced.
  if (!loaded_ && reads->empty()) return tracer_.reset();
  for (const Job* job : due) {
    if (job->error) continue;
    memo_.store(key(*job), pack_fields({tracer_->layout_digest(), pack_fields(*reads), job->output}));
  }
}

Strings Generators::names(ShellPool& pool) {
  load(pool);
  Strings all;
  for (const auto& entry : offers_) all.push_back(entry.first);
  std::sort(all.begin(), all.end());
  return all;
}

std::vector<GeneratedSpec> Generators::make(const Strings& names, ShellPool& pool) {
  if (!names.empty()) load(pool);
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
    run(jobs, generator, pool);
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
      if (!spec.error) spec.file = std::make_shared<const spec::File>(shown, name + ".spec", text);
    }
  }
  return specs;
}

}  // namespace bld::plan
