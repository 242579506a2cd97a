#include "cli/command.hpp"

#include <fmt/chrono.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "base/secrets.hpp"
#include "os/process.hpp"

namespace bld::cli {
namespace {

// The headings of `bld --help`, each with its commands in their order. The last one's are not for users.
constexpr std::array<std::pair<const char*, const char*>, 9> kTasks{{
    {"Build", "build,plan,graph,explain,fetch,lock"},
    {"Write specs", "new,checksum,bump,expand,eval,lint"},
    {"Find and use packages", "list,info,prefix,env,run"},
    {"Test and measure", "audit,check,results,bench,compare,ci,ci run,ci bot"},
    {"Look into a build", "report,log,shell"},
    {"Publish",
     "release,release create,release use,release list,release diff,release remove,release install,"
     "cache,cache keygen,cache push,export,sbom"},
    {"Look after a root", "verify,remove,gc"},
    {"Set up this machine", "cpu,doctor,completion,manual"},
    {"", "slurm-job"},
}};

std::map<std::string, Command>& registered_commands() {
  static std::map<std::string, Command> commands;
  return commands;
}

Command command_tree() {
  Command top{"bld", "Builds packages for several CPU levels, proves each binary, and installs them as one tree.",
              "bld build ucx"};
  top.arguments = {
      {Argument::Kind::kBuiltIn, "-h,--help", "", "Print this help message and exit"},
      {Argument::Kind::kBuiltIn, "--version", "", "Display program version information and exit"},
      arg::option("--config", "FILE", "The build.yaml; by default the nearest one upward, else the installed one"),
      arg::repeated("--specs", "DIR", "A folder of specs, searched first; repeatable"),
      arg::repeated("--preset", "NAME", "A preset of build.yaml, laid over it; repeatable"),
      arg::option("--root", "DIR", "Where packages are installed"),
      arg::repeated("--upstream", "ROOT", "A central root whose packages are used in place; repeatable"),
      arg::option("--image", "REF", "Build in a folder, a tar archive, oci:PATH[:TAG] or docker://NAME"),
      arg::option("--arch", "STRING", "The architecture's name, such as el9_amd64_gcc13"),
      arg::repeated("--levels", "A,B", "The CPU levels; the lowest is the baseline"),
      arg::repeated("--define", "NAME=VALUE", "A macro for the specs; repeatable"),
      arg::repeated("--source", "PKG=PATH",
                    "An archive or folder in place of the first source, or of PKG:SourceN; repeatable"),
      arg::option("--sandbox", "none", "Build without isolation"),
      arg::repeated("--cache", "URL", "A binary cache: a folder, http(s)://, s3:// or none; repeatable"),
      arg::repeated("--trust", "NAME.pub", "A key whose cache entries are installed; repeatable"),
      arg::option("--time-limit", "90m", "End a section of a build that takes longer"),
      arg::flag("--offline", "Download nothing"),
      arg::number("-j,--jobs", "N", 1, 4096, "Jobs in all; by default one for each CPU"),
      arg::flag("--json", "Print the result as JSON"),
      arg::flag("-v,--verbose", "Log each program that bld starts")};
  auto after = std::ranges::find(top.arguments, "--levels", &Argument::name);
  for (const gpu::Kind* kind : gpu::kinds())
    after = top.arguments.insert(after + 1, arg::repeated(kind->option(), kind->example, "The " + archs_label(*kind)));
  for (const auto& [task, names] : kTasks) {
    for (const auto& name : split(names, ',')) {
      const bool is_inner = has_text(name, " ");
      Command& added = (is_inner ? top.commands.back() : top).commands.emplace_back(registered_commands().at(name));
      added.name = words(name).back();
      added.task = is_inner ? "Subcommands" : task;
    }
  }
  return top;
}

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

Registered::Registered(const char* name, const char* summary, const char* example, std::function<int(Cli&)> run,
                       std::vector<Argument> arguments, Trailing trailing) {
  registered_commands()[name] = {name, summary, example, std::move(run), std::move(arguments), trailing};
}

void Cli::command(const char* name, const char* summary, const char* example, const std::function<int()>& run) {
  const Registered registered(name, summary, example, [run](Cli&) { return run(); });
}

void Cli::read_options() {
  if (has("--config")) options_.config = text("--config");
  if (has("--root")) options_.root = text("--root");
  options_.specs = list("--specs");
  options_.presets = list("--preset");
  options_.upstreams = list("--upstream");
  options_.image = text("--image");
  options_.arch = text("--arch");
  options_.levels = list("--levels");
  for (const gpu::Kind* kind : gpu::kinds()) options_.gpu_archs[kind->key] = list(kind->option());
  options_.defines = list("--define");
  options_.sources = list("--source");
  options_.sandbox = text("--sandbox");
  options_.caches = list("--cache");
  options_.trust = list("--trust");
  options_.time_limit = text("--time-limit");
  options_.offline = has("--offline");
  options_.jobs = number("--jobs", 0);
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
  top_ = command_tree();
  const std::function<int(Cli&)> run = parse(top_, arguments, !trailing_.empty(), given_);
  // The help and the version have been printed by now, and nothing was read.
  if (given_.empty()) return run(*this);
  read_options();
  if (has("--verbose")) {
    os::observe_commands([log = spdlog::stderr_logger_mt("bld")](const Strings& words) {
      log->info("{}", without_secrets(shell_join(words)));
    });
  }
  try {
    return run(*this);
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
  for (const Argument& argument : top_.arguments) {
    const std::string& name = argument.name;
    const bool is_text = argument.kind == Argument::Kind::kText || argument.kind == Argument::Kind::kList;
    if (!is_text || name == "--cache" || name == "--trust") continue;
    for (const auto& value : given_.at(name)) {
      // The project may not be loaded yet.
      if (const size_t equals = value.find('='); equals != std::string::npos && name == "--define") {
        learn_secret_define(value.substr(0, equals), value.substr(equals + 1));
      }
      append(words, {name, without_secrets(value)});
    }
  }
  return shell_join(words);
}

std::string Cli::level() const {
  isa::chosen_level(text("--level"), {});
  return text("--level");
}

void Cli::answer(Json value, std::string_view plain) const {
  if (!json()) return print(plain);
  if (knows_secrets()) hide_secrets(value);
  value["format"] = 1;
  print(dump_json(std::move(value)));
}

std::string format_time(std::int64_t seconds) { return fmt::format("{:%FT%TZ}", fmt::gmtime(seconds)); }

void print(std::string_view text) { os::write_all(STDOUT_FILENO, text, "the output"); }

}  // namespace bld::cli
