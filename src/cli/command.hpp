#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "app/stack.hpp"
#include "cli/parser.hpp"

namespace bld::cli {

// What every command gets: the options that all share, and the project that they describe.
class Cli {
 public:
  Cli();

  // Adds a command. `run` returns the exit status; `example` is a whole command line.
  Arguments command(const std::string& name, const std::string& summary, const std::string& example,
                    std::function<int()> run, Trailing trailing = Trailing::kRefused);
  // Adds the first word of commands such as "cache push".
  void group(const std::string& name, const std::string& summary, const std::string& example);
  CommandHelp help() const { return parser_.help(); }
  int dispatch(const Strings& argv);

  // Loaded at the first call, so that a command that needs none works beside a broken build.yaml.
  app::Project& project();
  // The named packages, or else the stack.
  app::SiteStack stack(const Strings& targets = {}) { return {project(), options_, targets}; }
  // As given, without build.yaml.
  const config::Options& options() const { return options_; }
  bool json() const { return json_; }
  // Prints the one that was asked for.
  void answer(Json value, std::string_view text) const;
  // The words after "--".
  const Strings& trailing() const { return trailing_; }
  // The start of a command line that gives this same project again, without the caches: their URLs may hold passwords.
  std::string invocation() const;

 private:
  Parser parser_;
  Strings project_options_;
  config::Options options_;
  std::optional<app::Project> project_;
  std::string program_;
  Strings trailing_;
  bool json_ = false;
  bool verbose_ = false;
};

// What a node runs for that value of --executor. Empty for the local one.
Strings slurm_command(const std::string& executor);

// In UTC, as 2027-01-31T12:00:00Z.
std::string format_time(std::int64_t seconds);
constexpr size_t kDateLength = 10;

void print(std::string_view text);
// Adds "format".
void print_json(Json value);

// One file each, in the order of the help.
void add_build(Cli& cli);
void add_plan(Cli& cli);
void add_graph(Cli& cli);
void add_explain(Cli& cli);
void add_fetch(Cli& cli);
void add_lock(Cli& cli);
void add_spec_edits(Cli& cli);
void add_expand(Cli& cli);
void add_eval(Cli& cli);
void add_lint(Cli& cli);
void add_list(Cli& cli);
void add_info(Cli& cli);
void add_prefix(Cli& cli);
void add_env(Cli& cli);
void add_run(Cli& cli);
void add_audit(Cli& cli);
void add_check(Cli& cli);
void add_results(Cli& cli);
void add_bench(Cli& cli);
void add_compare(Cli& cli);
void add_report(Cli& cli);
void add_log(Cli& cli);
void add_shell(Cli& cli);
void add_release(Cli& cli);
void add_cache(Cli& cli);
void add_export(Cli& cli);
void add_cpu(Cli& cli);
void add_verify(Cli& cli);
void add_remove(Cli& cli);
void add_gc(Cli& cli);
void add_sbom(Cli& cli);
void add_ci_run(Cli& cli);
void add_ci_bot(Cli& cli);
void add_doctor(Cli& cli);
void add_completion(Cli& cli);
void add_manual(Cli& cli);
void add_slurm_job(Cli& cli);

}  // namespace bld::cli
