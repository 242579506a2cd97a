#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "app/stack.hpp"
#include "cli/parser.hpp"
#include "isa/cpu.hpp"
#include "report/table.hpp"

namespace bld::cli {

// Each command's file defines one of these. The name is that of the table of tasks in command.cpp, as "cache push".
struct Registered {
  Registered(const char* name, const char* summary, const char* example, std::function<int(Cli&)> run = {},
             std::vector<Argument> arguments = {}, Trailing trailing = Trailing::kRefused);
};

// What every command gets: its arguments, the options that all share, and the project that those describe.
class Cli {
 public:
  // Registers a command that has no arguments, before dispatch().
  static void command(const char* name, const char* summary, const char* example, const std::function<int()>& run);
  int dispatch(const Strings& argv);
  // All commands, as a tree below `bld` itself.
  const Command& top() const { return top_; }

  // These take the last name of an argument that the command has declared. `usual` stands in if it is not given.
  const Strings& list(const std::string& name) const { return given_.at(name); }
  bool has(const char* name) const { return !list(name).empty(); }
  std::string text(const char* name, const char* usual = "") const { return has(name) ? list(name).back() : usual; }
  template <class Number>
  Number number(const char* name, Number usual) const {
    return has(name) ? static_cast<Number>(std::stod(text(name))) : usual;
  }
  // The text of --level. A misspelt level is bad usage, whatever is installed, so this throws for one.
  std::string level() const;

  // Loaded at the first call, so that a command that needs none works beside a broken build.yaml.
  app::Project& project();
  // The named packages, or else the stack.
  app::SiteStack stack(const Strings& targets = {}) { return {project(), options_, targets}; }
  // As given, without build.yaml.
  const config::Options& options() const { return options_; }
  bool json() const { return has("--json"); }
  // Prints the one that was asked for. The JSON gains "format".
  void answer(Json value, std::string_view plain) const;
  // The words after "--".
  const Strings& trailing() const { return trailing_; }
  // The start of a command line that gives this same project again, without the caches: their URLs may hold passwords.
  std::string invocation() const;

 private:
  void read_options();

  Command top_;
  Given given_;
  config::Options options_;
  std::optional<app::Project> project_;
  std::string program_;
  Strings trailing_;
};

// What a node runs for the value of --executor. Empty for the local one.
Strings slurm_command(const Cli& cli);

// In UTC, as 2027-01-31T12:00:00Z.
std::string format_time(std::int64_t seconds);
constexpr size_t kDateLength = 10;

void print(std::string_view text);

void add_cpu(Cli& cli);

}  // namespace bld::cli
