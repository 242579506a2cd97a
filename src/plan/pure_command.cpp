#include "plan/pure_command.hpp"

#include <climits>
#include <map>
#include <utility>

#include "rpmspec/syntax.hpp"

namespace bld::plan {
namespace {

// The words of each stage. Nothing if the shell would do more than take off quotes.
std::vector<Strings> pipeline_stages(std::string_view text) {
  std::vector<Strings> stages(1);
  bool in_word = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '|') stages.emplace_back();
    if (c == '|' || rpmspec::is_blank(c)) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) stages.back().emplace_back();
    if (c == '\'' || c == '"') {
      const size_t end = text.find(c, at + 1);
      const std::string_view quoted = text.substr(at + 1, end - at - 1);
      if (end == rpmspec::kNowhere || (c == '"' && quoted.find_first_of("$`\\") != rpmspec::kNowhere)) return {};
      stages.back().back() += quoted;
      at = end;
    } else if (rpmspec::is_name_char(c) || has_text("-+=.,:/@%", {&c, 1})) {
      stages.back().back() += c;
    } else {
      return {};
    }
  }
  return stages;
}

// Only `s` commands, and without the flags that run a program or write a file.
bool only_substitutes(std::string_view script) {
  while (!(script = trim(script)).empty()) {
    if (script.size() < 4 || script[0] != 's' || !has_text("/|#,:@!", script.substr(1, 1))) return false;
    size_t at = 2;
    for (int parts = 0; parts < 2; ++at) {
      if (at >= script.size() || script[at] == '\n') return false;
      if (script[at] == '\\') {
        ++at;
      } else if (script[at] == script[1]) {
        ++parts;
      } else if (parts == 0 && script[at] == '[') {
        // A delimiter inside brackets does not end the pattern.
        const size_t close = script.find(']', at + 3);
        if (script.substr(at, close - at).find(script[1]) != rpmspec::kNowhere) return false;
      }
    }
    script.remove_prefix(std::min(script.find_first_not_of("gpI0123456789", at), script.size()));
    if (!script.empty() && script[0] != ';') return false;
    script.remove_prefix(script.empty() ? 0 : 1);
  }
  return true;
}

bool is_pure_filter(const Strings& stage) {
  if (stage.empty()) return false;
  const std::string& program = stage[0];
  if (program == "tr") return true;
  size_t scripts = 0;
  for (size_t index = 1; index < stage.size(); ++index) {
    const std::string& word = stage[index];
    const std::string option = word.substr(0, 2);
    const auto value = [&] { return word.size() > 2 ? word.substr(2) : ++index < stage.size() ? stage[index] : ""; };
    if (program == "cut" && contains(Strings{"-d", "-f", "-c"}, option)) {
      value();
    } else if (program == "sed" && option == "-e") {
      if (!only_substitutes(value())) return false;
      ++scripts;
    } else if (word.starts_with('-')) {
      if (!contains(Strings{"-E", "-n", "-o", "-q", "-v", "-x"}, word)) return false;
    } else if (program == "cut" || scripts++ > 0 || index + 1 < stage.size() ||
               (program == "sed" && !only_substitutes(word))) {
      return false;
    }
  }
  return program == "cut" || program == "sed" || program == "grep";
}

// Field N, or fields N-M or N-, of one line, as `cut -dC -fLIST` gives them. Nothing for any other use of cut.
std::optional<std::string> cut_fields(const std::string& line, const Strings& stage) {
  std::map<std::string, std::string> options;
  for (size_t index = 1; index < stage.size(); ++index) {
    const std::string& word = stage[index];
    if (word.size() <= 2 && ++index == stage.size()) return std::nullopt;
    if (!options.emplace(word.substr(0, 2), word.size() > 2 ? word.substr(2) : stage[index]).second)
      return std::nullopt;
  }
  const Strings ends = split(options["-f"], '-');
  const std::string& delimiter = options["-d"];
  if (stage[0] != "cut" || options.size() != 2 || delimiter.size() != 1 || ends.size() > 2) return std::nullopt;
  const auto first = rpmspec::parse_number(ends.front());
  const auto last = ends.back().empty() ? std::optional(INT_MAX) : rpmspec::parse_number(ends.back());
  if (!first || !last || *first < 1 || *last < *first) return std::nullopt;
  const Strings fields = split(line, delimiter[0]);
  if (fields.size() == 1) return line;
  const auto at = [&](int count) { return fields.begin() + std::min<std::ptrdiff_t>(count, std::ssize(fields)); };
  return join({at(*first - 1), at(*last)}, delimiter);
}

}  // namespace

Strings plain_words(std::string_view command) {
  const std::vector<Strings> stages = pipeline_stages(trim(command));
  return stages.size() == 1 ? stages[0] : Strings();
}

std::optional<std::string> output_without_shell(std::string_view command) {
  const std::vector<Strings> stages = pipeline_stages(trim(command));
  if (stages.empty() || stages[0].size() < 2 || stages[0][0] != "echo" || stages[0][1].starts_with('-'))
    return std::nullopt;
  std::optional<std::string> line = join({stages[0].begin() + 1, stages[0].end()}, " ");
  if (command.find_first_of("\n\\") != rpmspec::kNowhere) return std::nullopt;
  for (auto stage = stages.begin() + 1; line && stage != stages.end(); ++stage) {
    line = stage->empty() ? std::nullopt : cut_fields(*line, *stage);
  }
  return line ? std::optional(*line + "\n") : std::nullopt;
}

bool is_pure_command(std::string_view command) {
  const std::vector<Strings> stages = pipeline_stages(trim(command));
  return !stages.empty() && !stages[0].empty() && stages[0][0] == "echo" &&
         std::all_of(stages.begin() + 1, stages.end(), is_pure_filter);
}

}  // namespace bld::plan
