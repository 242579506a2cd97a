#include "rpmspec/commands.hpp"

namespace bld::rpmspec {

std::vector<Strings> commands_in(std::string_view line) {
  static const Strings leaders = words("if then else elif do while until ! { time exec env xargs");
  std::vector<Strings> commands;
  for (const auto& part : words(line.substr(0, line.find(" #")), ";|&(`")) {
    Strings command = words(part);
    const auto leads = [](const std::string& word) { return contains(leaders, word) || has_text(word, "="); };
    const auto run_by_find = std::find(command.begin(), command.end(), "-exec");
    command.erase(command.begin(),
                  run_by_find != command.end() ? run_by_find + 1 : std::ranges::find_if_not(command, leads));
    if (!command.empty()) commands.push_back(std::move(command));
  }
  return commands;
}

}  // namespace bld::rpmspec
