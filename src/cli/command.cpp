#include "cli/command.hpp"

#include <fmt/core.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "os/process.hpp"

namespace bld::cli {

Cli::Cli() : app_("Builds packages for several CPU levels, proves each binary, and installs them as one tree.", "bld") {
  const auto list = [&](const std::string& name, auto& values, const std::string& form, const std::string& help) {
    // One value each time, so that a package's name after it is not taken for another.
    project_options_.push_back(app_.add_option(name, values, help)->type_name(form)->allow_extra_args(false));
  };
  const auto text = [&](const std::string& name, auto& value, const std::string& form, const std::string& help) {
    const auto set = [&value](const std::string& given) { value = given; };
    project_options_.push_back(app_.add_option_function<std::string>(name, set, help)->type_name(form)->take_last());
  };
  text("--config", options_.config, "FILE",
       "The build.yaml; by default the nearest one upward, else the installed one");
  list("--specs", options_.specs, "DIR", "A folder of specs, searched first; repeatable");
  text("--root", options_.root, "DIR", "Where packages are installed");
  text("--arch", options_.arch, "STRING", "The architecture's name, such as el9_amd64_gcc13");
  list("--levels", options_.levels, "A,B", "The CPU levels; the lowest is the baseline");
  list("--cuda-archs", options_.cuda_archs, "75,90a", "The CUDA architectures");
  list("--define", options_.defines, "NAME=VALUE", "A macro for the specs; repeatable");
  list("--source", options_.sources, "PKG=PATH", "An archive or folder in place of a package's source; repeatable");
  text("--sandbox", options_.sandbox, "none", "Build without isolation");
  app_.add_flag("--offline", options_.offline, "Download nothing");
  app_.add_option("-j,--jobs", options_.jobs, "Jobs in all; by default one for each CPU")->check(CLI::Range(1, 4096));
  app_.add_flag("--json", json_, "Print the result as JSON");
  app_.add_flag("-v,--verbose", verbose_, "Log each program that bld starts");
  app_.set_version_flag("--version", "bld " BLD_VERSION);
  app_.footer("These options also go after the command.\n\nExample:\n  bld build ucx");
  app_.fallthrough();
  app_.require_subcommand(0, 1);
}

CLI::App& Cli::command(const std::string& name, const std::string& summary, const std::string& example,
                       std::function<int()> run) {
  CLI::App* command = app_.add_subcommand(name, summary);
  command->footer("'bld --help' lists the options that all commands share.\n\nExample:\n  " + example);
  commands_[command] = std::move(run);
  return *command;
}

int Cli::main(const Strings& argv) {
  program_ = argv.at(0);
  const auto dashes = std::find(argv.begin(), argv.end(), "--");
  if (dashes != argv.end()) trailing_.assign(dashes + 1, argv.end());
  try {
    app_.parse(Strings(std::make_reverse_iterator(dashes), argv.rend() - 1));
  } catch (const CLI::Success& done) {
    return app_.exit(done);
  } catch (const CLI::ParseError& error) {
    if (!app_.get_subcommands().empty()) {
      throw Error::usage(error.what()).hint(fmt::format("see 'bld {} --help'", app_.get_subcommands()[0]->get_name()));
    }
    const Strings unknown = app_.remaining();
    if (unknown.empty() || unknown[0].starts_with('-')) throw Error::usage(error.what()).hint("see 'bld --help'");
    Strings names;
    for (const auto& command : commands_) names.push_back(command.first->get_name());
    const std::string guess = did_you_mean(unknown[0], names);
    throw Error::usage(fmt::format("unknown command '{}'", unknown[0]))
        .hint(guess.empty() ? "see 'bld --help'" : guess);
  }
  if (app_.get_subcommands().empty()) {
    fmt::print(stderr, "{}", app_.help());
    return static_cast<int>(Error::Kind::kUsage);
  }
  if (verbose_) {
    os::observe_commands(
        [log = spdlog::stderr_logger_mt("bld")](const Strings& words) { log->info(shell_join(words)); });
  }
  return commands_.at(app_.get_subcommands()[0])();
}

app::Project& Cli::project() {
  if (!project_) project_.emplace(options_);
  return *project_;
}

std::string Cli::invocation() const {
  Strings words{program_};
  for (const CLI::Option* option : project_options_) {
    for (const auto& value : option->results()) append(words, {option->get_name(), value});
  }
  return shell_join(words);
}

void print(std::string_view text) { os::write_all(STDOUT_FILENO, text, "the output"); }

void print_json(Json value) {
  value["format"] = 1;
  print(dump_json(std::move(value)));
}

}  // namespace bld::cli
