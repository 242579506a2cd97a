#include "plan/quick_start.hpp"

#include <fmt/core.h>

#include "plan/pure_command.hpp"

namespace bld::plan {
namespace {

bool can_be_sourced(const std::string& program) {
  constexpr std::uintmax_t kLargestScript = 16384;
  std::error_code missing;
  if (::access(program.c_str(), R_OK | X_OK) != 0 || fs::file_size(program, missing) > kLargestScript) return false;
  const std::string text = os::read_file(program);
  // All by which a script, or one that it reads, could learn how it was started.
  static const Strings telling = words("return caller source eval BASH FUNCNAME PPID SHLVL $$ $- ${$ ${-");
  const auto reads_another = [](const std::string& word) { return word == "."; };
  const Strings all = words(text, " \t\n;&|(){}");
  return text.starts_with("#!/bin/bash\n") && std::none_of(all.begin(), all.end(), reads_another) &&
         std::none_of(telling.begin(), telling.end(), [&](const std::string& word) { return has_text(text, word); });
}

}  // namespace

os::Environment quick_path_tools() {
  const auto function = [](std::string_view name, std::string_view pattern, std::string_view result) {
    return std::pair(
        fmt::format("BASH_FUNC_{}%%", name),
        fmt::format(R"(() {{ if [[ $# = 1 && $1 = {} ]]; then printf '%s\n' "{}"; else command {} "$@"; fi; }})",
                    pattern, result, name));
  };
  return {function("dirname", "/*[!/]/*[!/] && $1 != *//*", "${1%/*}"), function("basename", "/*[!/]", "${1##*/}")};
}

std::string with_fewer_processes(const std::string& command) {
  const Strings argv = plain_words(command);
  if (argv.empty() || !argv[0].starts_with('/')) return command;
  if (!can_be_sourced(argv[0])) return "exec " + command;
  // Before bash 5, $0 cannot be set.
  return fmt::format(R"(BASH_ARGV0={}; set -- {}; [[ $0 = /* ]] || exec "$BASH_ARGV0" "$@"; . "$0")",
                     shell_quote(argv[0]), shell_join({argv.begin() + 1, argv.end()}));
}

}  // namespace bld::plan
