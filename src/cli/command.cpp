#include "cli/command.hpp"

#include <fmt/chrono.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "base/secrets.hpp"
#include "cli/version.hpp"
#include "os/process.hpp"

namespace bld::cli {
namespace {

// Without a build.yaml the starter specs apply, and would quietly stand in for a newcomer's own.
void mention_unseen_specs(const Settings& settings) {
  if (!settings.installed) return;
  for (const char* folder : {"specs", "."}) {
    std::error_code missing;
    const fs::directory_iterator entries(folder, missing);
    const auto is_spec = [](const fs::directory_entry& entry) { return entry.path().extension() == ".spec"; };
    const auto is_folder = [&](const fs::path& searched) { return fs::equivalent(searched, folder, missing); };
    if (std::ranges::any_of(settings.specs, is_folder)) return;
    if (std::none_of(fs::begin(entries), fs::end(entries), is_spec)) continue;
    fmt::print(
        stderr,
        "note: the specs in '{0}' are not read; pass '--specs {0}', or put 'specs: [{0}]' in a build.yaml here\n",
        folder);
    return;
  }
}

// A script needs names and paths as they are, even if a password happens to be a word of one.
void hide_secrets(Json& value) {
  static const Strings kept = words("name package hash key prefix path root file log script level version");
  if (value.is_string()) value = without_secrets(value.get_ref<const std::string&>());
  if (!value.is_structured()) return;
  for (const auto& item : value.items()) {
    if (!contains(kept, item.key())) hide_secrets(item.value());
  }
}

Error with_hint_for_spec_file(const Error& error, const Strings& argv) {
  for (const fs::path word : argv) {
    if (word.extension() != ".spec" || !has_text(error.what(), "package") ||
        !has_text(error.what(), "'" + word.string() + "'")) {
      continue;
    }
    return error.hint(fmt::format("name the package and not its file: {}", word.stem().string()));
  }
  return error;
}

}  // namespace

Cli::Cli()
    : parser_("Builds packages for several CPU levels, proves each binary, and installs them as one tree.",
              std::string("bld ") + version(),
              "These options also go after the command, and 'bld COMMAND --help' shows its own.\n\nExample:\n  bld "
              "build ucx") {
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
  list("--preset", options_.presets, "NAME", "A preset of build.yaml, laid over it; repeatable");
  text("--root", options_.root, "DIR", "Where packages are installed");
  list("--upstream", options_.upstreams, "ROOT", "A central root whose packages are used in place; repeatable");
  text("--image", options_.image, "REF", "Build in a folder, a tar archive, oci:PATH[:TAG] or docker://NAME");
  text("--arch", options_.arch, "STRING", "The architecture's name, such as el9_amd64_gcc13");
  list("--levels", options_.levels, "A,B", "The CPU levels; the lowest is the baseline");
  list("--cuda-archs", options_.cuda_archs, "75,90a", "The CUDA architectures");
  list("--define", options_.defines, "NAME=VALUE", "A macro for the specs; repeatable");
  list("--source", options_.sources, "PKG=PATH",
       "An archive or folder in place of the first source, or of PKG:SourceN; repeatable");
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
                       std::function<int()> run, Trailing trailing) {
  return parser_.command(name, summary, example, std::move(run), trailing);
}

void Cli::group(const std::string& name, const std::string& summary, const std::string& example) {
  parser_.group(name, summary, example);
}

int Cli::dispatch(const Strings& argv) {
  program_ = argv.at(0);
  const auto dashes = std::find(argv.begin(), argv.end(), "--");
  if (dashes != argv.end()) trailing_.assign(dashes + 1, argv.end());
  Strings arguments(argv.begin() + 1, dashes);
  if (!arguments.empty() && arguments.front() == "help") {
    arguments.erase(arguments.begin());
    arguments.emplace_back("--help");
  }
  const std::function<int()> run = parser_.parse(arguments, trailing_);
  if (verbose_) {
    os::observe_commands([log = spdlog::stderr_logger_mt("bld")](const Strings& words) {
      log->info("{}", without_secrets(shell_join(words)));
    });
  }
  try {
    return run();
  } catch (const Error& error) {
    throw with_hint_for_spec_file(error, arguments);
  }
}

app::Project& Cli::project() {
  if (!project_) mention_unseen_specs(project_.emplace(options_, [this] { return invocation(); }).settings());
  return *project_;
}

std::string Cli::invocation() const {
  Strings words{program_};
  for (const auto& name : project_options_) {
    for (const auto& value : parser_.shared().given(name)) {
      // The project may not be loaded yet.
      if (const size_t equals = value.find('='); equals != std::string::npos && name == "--define") {
        learn_secret_define(value.substr(0, equals), value.substr(equals + 1));
      }
      append(words, {name, without_secrets(value)});
    }
  }
  return shell_join(words);
}

void Cli::answer(Json value, std::string_view text) const { json_ ? print_json(std::move(value)) : print(text); }

std::string format_time(std::int64_t seconds) { return fmt::format("{:%FT%TZ}", fmt::gmtime(seconds)); }

void print(std::string_view text) { os::write_all(STDOUT_FILENO, text, "the output"); }

void print_json(Json value) {
  if (knows_secrets()) hide_secrets(value);
  value["format"] = 1;
  print(dump_json(std::move(value)));
}

}  // namespace bld::cli
