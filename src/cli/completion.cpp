#include <fmt/core.h>

#include "cli/command.hpp"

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
  if (($#found)); then compadd -a found; else _files; fi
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

// What may stand in place of the last word. Nothing leaves it to the shell's file names.
Strings completions(Cli& cli, Strings typed) {
  const std::string last = typed.empty() ? "" : typed.back();
  if (!typed.empty()) typed.pop_back();
  const CommandHelp top = cli.help();
  const CommandHelp* command = &top;
  std::vector<OptionHelp> options = top.options;
  bool value_expected = false;
  for (const auto& word : typed) {
    if (std::exchange(value_expected, false)) continue;
    if (word == "--") return {};
    for (const OptionHelp& option : options) {
      value_expected = value_expected || (contains(option.names, word) && !option.form.empty());
    }
    const auto& inner = command->commands;
    const auto next = std::find_if(inner.begin(), inner.end(), [&](const auto& sub) { return sub.name == word; });
    if (next == inner.end()) continue;
    command = &*next;
    append(options, command->options);
  }
  if (value_expected) return {};

  Strings found;
  for (const CommandHelp& sub : command->commands) found.push_back(sub.name);
  for (const OptionHelp& option : options) {
    if (last.starts_with('-')) append(found, option.names);
    if (!last.starts_with('-') && option.names.front().starts_with("package")) {
      found = cli.project().planner().spec_names();
    }
  }
  std::erase_if(found, [&](const std::string& word) { return !word.starts_with(last); });
  return found;
}

int print_completion(Cli& cli, const std::string& shell, bool words_only) {
  if (words_only) {
    for (const auto& word : completions(cli, cli.trailing())) print(word + "\n");
  } else if (shell == "bash" || shell == "zsh" || shell == "fish") {
    print(shell == "bash" ? kBashCompletion : shell == "zsh" ? kZshCompletion : kFishCompletion);
  } else {
    throw Error::usage(fmt::format("there is no completion for the shell '{}'", shell)).hint("name bash, zsh or fish");
  }
  return 0;
}

}  // namespace

void add_completion(Cli& cli) {
  const auto shell = std::make_shared<std::string>();
  const auto words_only = std::make_shared<bool>();
  cli.command("completion", "Print a script that completes commands, options and packages",
              "source <(bld completion bash)",
              [&cli, shell, words_only] { return print_completion(cli, *shell, *words_only); })
      .word("shell", *shell, "bash, zsh or fish", Need::kOptional)
      .flag("--words", *words_only, "Print what completes the words after --, as the scripts ask");
}

}  // namespace bld::cli
