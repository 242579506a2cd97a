#include "cli/command.hpp"

#include <fmt/core.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "os/process.hpp"

namespace bld::cli {

Cli::Cli()
    : parser_("Builds packages for several CPU levels, proves each binary, and installs them as one tree.",
              "bld " BLD_VERSION, "These options also go after the command.\n\nExample:\n  bld build ucx") {
  Arguments shared = parser_.shared();
  const auto list = [&](const std::string& name, Strings& values, const std::string& form, const std::string& help) {
    shared.repeated(name, values, form, help);
    project_options_.push_back(name);
  };
  const auto text = [&](const std::string& name, auto& value, const std::string& form, const std::string& help) {
    const auto set = [&value](const std::string& given) { value = given; };
    shared.option(name, set, form, help);
    project_options_.push_back(name);
  };
  text("--config", options_.config, "FILE",
       "The build.yaml; by default the nearest one upward, else the installed one");
  list("--specs", options_.specs, "DIR", "A folder of specs, searched first; repeatable");
  text("--root", options_.root, "DIR", "Where packages are installed");
  list("--upstream", options_.upstreams, "ROOT", "A central root whose packages are used in place; repeatable");
  text("--arch", options_.arch, "STRING", "The architecture's name, such as el9_amd64_gcc13");
  list("--levels", options_.levels, "A,B", "The CPU levels; the lowest is the baseline");
  list("--cuda-archs", options_.cuda_archs, "75,90a", "The CUDA architectures");
  list("--define", options_.defines, "NAME=VALUE", "A macro for the specs; repeatable");
  list("--source", options_.sources, "PKG=PATH", "An archive or folder in place of a package's source; repeatable");
  text("--sandbox", options_.sandbox, "none", "Build without isolation");
  // Not among the project's options, which bld prints in its hints: a cache's URL may hold a password.
  shared.repeated("--cache", options_.caches, "URL", "A binary cache: a folder, http(s)://, s3:// or none; repeatable")
      .repeated("--trust", options_.trust, "NAME.pub", "A key whose cache entries are installed; repeatable");
  text("--time-limit", options_.time_limit, "90m", "End a section of a build that takes longer");
  shared.flag("--offline", options_.offline, "Download nothing")
      .number("-j,--jobs", options_.jobs, 1, 4096, "Jobs in all; by default one for each CPU")
      .flag("--json", json_, "Print the result as JSON")
      .flag("-v,--verbose", verbose_, "Log each program that bld starts");
}

Arguments Cli::command(const std::string& name, const std::string& summary, const std::string& example,
                       std::function<int()> run) {
  return parser_.command(name, summary, example, std::move(run));
}

void Cli::group(const std::string& name, const std::string& summary, const std::string& example) {
  parser_.group(name, summary, example);
}

int Cli::main(const Strings& argv) {
  program_ = argv.at(0);
  const auto dashes = std::find(argv.begin(), argv.end(), "--");
  if (dashes != argv.end()) trailing_.assign(dashes + 1, argv.end());
  const std::function<int()> run = parser_.parse({argv.begin() + 1, dashes});
  if (verbose_) {
    os::observe_commands(
        [log = spdlog::stderr_logger_mt("bld")](const Strings& words) { log->info(shell_join(words)); });
  }
  return run();
}

app::Project& Cli::project() {
  if (!project_) project_.emplace(options_);
  return *project_;
}

Strings Cli::project_arguments() const {
  Strings words;
  for (const auto& name : project_options_) {
    for (const auto& value : parser_.shared().given(name)) append(words, {name, value});
  }
  return words;
}

std::string Cli::invocation() const {
  Strings words{program_};
  append(words, project_arguments());
  return shell_join(words);
}

void print(std::string_view text) { os::write_all(STDOUT_FILENO, text, "the output"); }

void print_json(Json value) {
  value["format"] = 1;
  print(dump_json(std::move(value)));
}

}  // namespace bld::cli
