#include "plan/script_downloads.hpp"

#include <fmt/format.h>

#include "base/secrets.hpp"
#include "rpmspec/commands.hpp"

namespace bld::plan {
namespace {

// The options that change neither the request nor the bytes. bld_download in the prelude reads the same output options.
struct Downloader {
  std::string_view letters;
  char output_letter;
  Strings switches;
  Strings with_value;
};

const Downloader* downloader(const std::string& program) {
  static const Downloader curl{"LksSfO", 'o', words("--location --insecure --silent --show-error --fail --remote-name"),
                               words("--output --retry")};
  static const Downloader wget{"q", 'O', words("--quiet -nv --no-verbose --no-check-certificate"),
                               words("--output-document --tries -t")};
  return program == "curl" ? &curl : program == "wget" ? &wget : nullptr;
}

bool is_fixed_remote_url(const std::string& word) {
  const Strings parts = split(word, '/');
  if (parts.size() < 4 || !contains(words("http: https: ftp:"), parts[0]) || !parts[1].empty()) return false;
  // A section may start a server of its own, and ask it.
  const std::string host = parts[2].substr(parts[2].rfind('@') + 1);
  const bool own_machine =
      host.starts_with("localhost") || host.starts_with("127.") || host.starts_with("0.") || host.starts_with('[');
  return !own_machine && word.find_first_of("$`\\\"'{}[]*") == std::string::npos;
}

std::string unquoted(const std::string& word) {
  const bool quoted = word.size() > 1 && (word[0] == '"' || word[0] == '\'') && word.back() == word[0];
  return quoted ? word.substr(1, word.size() - 2) : word;
}

}  // namespace

std::optional<std::string> plain_download(const Strings& command) {
  const Downloader* tool = downloader(command[0]);
  if (tool == nullptr) return std::nullopt;
  Strings operands;
  for (size_t i = 1; i < command.size() && !command[i].starts_with('>') && !command[i].starts_with("2>"); ++i) {
    const std::string& word = command[i];
    if (!word.starts_with('-')) {
      operands.push_back(unquoted(word));
    } else if (contains(tool->with_value, word)) {
      ++i;
    } else if (const size_t at = word.find_first_not_of(tool->letters, 1); at != std::string::npos) {
      if (word[at] != tool->output_letter && !contains(tool->switches, word)) return std::nullopt;
      if (word[at] == tool->output_letter && at + 1 == word.size()) ++i;
    }
  }
  if (operands.size() != 1 || !is_fixed_remote_url(operands[0])) return std::nullopt;
  return operands[0];
}

bool may_download(const HashInputs& inputs) {
  const auto calls_downloader = [](std::string_view text) {
    return has_text(text, "curl ") || has_text(text, "wget ");
  };
  return std::ranges::any_of(inputs, [&](const HashInput& input) {
    return calls_downloader(input.value) && std::ranges::any_of(lines(input.value), [&](const std::string& line) {
             return calls_downloader(line) && (has_text(line, "://") || has_text(line, "%{"));
           });
  });
}

void find_downloads(std::string_view text, const Place& place, std::vector<Source>& downloads) {
  for (const Strings& command : rpmspec::commands_in(text)) {
    const std::optional<std::string> url = plain_download(command);
    if (!url || std::ranges::find(downloads, *url, &Source::url) != downloads.end()) continue;
    learn_secrets_in(*url);
    const int number = static_cast<int>(downloads.size());
    // Optional, since the script may never get to that line.
    downloads.push_back({.number = number,
                         .url = *url,
                         .file_name = fmt::format(".download{}", number),
                         .optional = true,
                         .place = place,
                         .tag = fmt::format("Download{}", number)});
  }
}

}  // namespace bld::plan
