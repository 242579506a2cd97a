#include "cli/command.hpp"
#include "isa/level_table.hpp"
#include "lint/lint.hpp"

// The scripts only pass the words on, so they never fall behind the commands.
namespace bld::cli {
namespace {

constexpr std::string_view kBashCompletion = R"sh(_bld() {
  mapfile -t COMPREPLY < <("${COMP_WORDS[0]}" completion --words -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _bld bld
)sh";
constexpr std::string_view kZshCompletion = R"sh(#compdef bld
_bld() {
  local -a found
  found=(${(f)"$("${words[1]}" completion --words -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (($#found)); then compadd -a found; else compset -P '*='; _files; fi
}
if [[ $funcstack[1] == _bld ]]; then _bld; else compdef _bld bld; fi
)sh";
constexpr std::string_view kFishCompletion = R"sh(function __bld_words
    set -l words (commandline -opc)
    set -l last (commandline -ct)
    $words[1] completion --words -- $words[2..] "$last" 2>/dev/null
end
complete -c bld -n 'count (__bld_words) >/dev/null' -f -a '(__bld_words)'
)sh";

// What the words before the cursor say.
struct Typed {
  const Command* command;
  std::vector<Argument> options;
  std::optional<Argument> awaiting;  // the option whose value comes next
  config::Options project;
};

Typed read_typed(const Cli& cli, const Strings& words) {
  Typed typed{&cli.top(), cli.top().arguments, {}, cli.options()};
  for (const auto& word : words) {
    // bash makes three words of NAME=VALUE.
    if (word == "=") {
      if (!typed.awaiting) typed.awaiting = arg::flag("=", "");
      continue;
    }
    if (const auto option = std::exchange(typed.awaiting, std::nullopt)) {
      if (option->name == "--config") typed.project.config = word;
      if (option->name == "--specs") typed.project.specs.push_back(word);
      continue;
    }
    for (const Argument& option : typed.options) {
      if (contains(option.names(), word) && !option.form.empty()) typed.awaiting = option;
    }
    const auto next = std::ranges::find(typed.command->commands, word, &Command::name);
    if (next == typed.command->commands.end()) continue;
    typed.command = &*next;
    append(typed.options, next->arguments);
  }
  return typed;
}

// Of an option or a positional argument.
Strings known_values(const Argument& option, const config::Options& project) {
  const std::string& name = option.name;
  if (option.form == "PKG" || (!option.is_option() && option.help.starts_with("PKG")) || name.starts_with("package")) {
    return app::Project(project).planner().spec_names();
  }
  if (name == "--level" || name == "--levels") {
    Strings levels;
    for (const Level& level : kLevels) levels.emplace_back(level.name);
    if (name == "--level") levels.emplace_back("best");
    return levels;
  }
  if (name == "--ignore") return lint::warning_rules();
  if (name == "--shell") return words("sh csh fish");
  if (name == "shell") return words("bash zsh fish");
  // A form in lower case is the value itself: "none", "github|gitea".
  const bool literal = option.form.find_first_not_of("abcdefghijklmnopqrstuvwxyz|") == std::string::npos;
  return literal ? words(option.form, "|") : Strings{};
}

// What may stand in place of the last word. Nothing leaves it to the shell's file names.
Strings completions(const Cli& cli, Strings before) {
  const std::string last = before.empty() ? "" : before.back();
  if (!before.empty()) before.pop_back();
  if (contains(before, "--")) return {};
  const Typed typed = read_typed(cli, before);

  Strings found;
  if (typed.awaiting) {
    found = known_values(*typed.awaiting, typed.project);
  } else {
    for (const Command& inner : typed.command->commands) {
      if (!inner.task.empty()) found.push_back(inner.name);
    }
    for (const Argument& option : typed.options) {
      if (option.is_option() != last.starts_with('-')) continue;
      append(found, option.is_option() ? option.names() : known_values(option, typed.project));
    }
  }
  std::erase_if(found, [&](const std::string& word) { return !word.starts_with(last); });
  return found;
}

int print_completion(Cli& cli) {
  const std::string shell = cli.text("shell");
  if (cli.has("--words")) {
    for (const auto& word : completions(cli, cli.trailing())) print(word + "\n");
  } else if (shell == "bash" || shell == "zsh" || shell == "fish") {
    print(shell == "bash" ? kBashCompletion : shell == "zsh" ? kZshCompletion : kFishCompletion);
  } else {
    throw Error::usage(shell.empty() ? "no shell is named"
                                     : fmt::format("there is no completion for the shell '{}'", shell))
        .hint("name bash, zsh or fish");
  }
  return 0;
}

const Registered kCompletion("completion", "Print a script that completes commands, options and packages",
                             "source <(bld completion bash)", print_completion,
                             {arg::word("shell", "bash, zsh or fish", Need::kOptional),
                              arg::flag("--words", "Print what completes the words after --, as the scripts ask")},
                             Trailing::kTaken);

}  // namespace
}  // namespace bld::cli
