#include "plan/draft.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include "base/secrets.hpp"
#include "plan/driver_macros.hpp"
#include "plan/identity.hpp"
#include "rpmspec/commands.hpp"

namespace bld::plan {
namespace {

// cmsBuild has had both spellings.
constexpr std::array<std::string_view, 2> kGeneratedOptions{"cmdist-generated=1", "cmsdist-generated=1"};

// Without the options that say nothing about the content.
std::string content_url(std::string url) {
  for (const std::string_view option :
       {std::string_view("no-cmssdt-cache=1"), kGeneratedOptions[0], kGeneratedOptions[1]}) {
    if (!has_text(url, option)) continue;
    url = replace_all(replace_all(replace_all(url, option, ""), "&&", "&"), "?&", "?");
    url.erase(url.find_last_not_of("&?") + 1);
  }
  return url;
}

std::string md5_hex(std::string_view bytes) {
  std::array<unsigned char, 16> digest{};
  if (EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_md5(), nullptr) != 1) {
    throw Error::failure("OpenSSL offers no MD5, which %{cmsdist_chksum_sourceN} needs");
  }
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::vector<Source> resolve_tags(const std::vector<rpmspec::SourceTag>& tags, const std::string& ending,
                                 const rpmspec::SpecText& text, const rpmspec::Tree& tree) {
  std::vector<Source> sources;
  for (const rpmspec::SourceTag& tag : tags) {
    Source source{.number = tag.number, .url = tag.text, .file_name = tag.file_name, .place = tag.line->place()};
    source.tag = (ending == ".patch" ? "Patch" : "Source") + std::to_string(tag.number);
    if (tag.is_remote()) {
      if (source.url.starts_with("git:") && !source.url.starts_with("git://")) source.url.insert(4, "//");
      source.optional =
          std::ranges::any_of(kGeneratedOptions, [&](auto option) { return has_text(source.url, option); });
    } else {
      const auto found = text.at(*tag.line, tag.text, [&] { return tree.find_for(text.name, tag.text, ending); });
      source.url = found.name;
      source.local = found.path();
    }
    sources.push_back(std::move(source));
  }
  std::stable_partition(sources.begin(), sources.end(), [](const Source& source) { return source.local.empty(); });
  return sources;
}

void apply_digest(Package& package, const rpmspec::Directives::Digest& digest) {
  Source* source = find_by(package.sources, digest.source, &Source::number);
  if (source == nullptr || !source->local.empty()) {
    throw Error::usage("'{}' downloads no Source{}", package.name, digest.source).at(digest.place);
  }
  // The last one wins, so that build.yaml can correct a spec.
  if (digest.alternate_url.empty()) {
    source->sha256 = digest.sha256;
  } else {
    source->alternates.push_back({digest.alternate_url, digest.sha256});
  }
}

void override_source(Package& package, const std::string& tag, const fs::path& path) {
  std::vector<Source>& list = tag.starts_with("Patch") ? package.patches : package.sources;
  const auto rank = [&](const Source& source) {
    return std::tuple(source.tag != tag, !source.local.empty(), source.number);
  };
  const auto source = std::ranges::min_element(list, {}, rank);
  if (source == list.end() || (!tag.empty() && source->tag != tag))
    throw Error::usage("'{}' has no {} for --source to replace", package.name, tag.empty() ? "source" : tag);
  source->local = path;
  source->overridden = true;
  source->optional = false;
  source->sha256.clear();
  source->alternates.clear();
}

void add_fetch_requirements(Package& package, const Source& source) {
  constexpr std::string_view kOption = "package_dependency=";
  const size_t at = source.url.find(kOption);
  if (at == std::string::npos || !source.local.empty()) return;
  for (const auto& name : words(split(source.url.substr(at + kOption.size()), '&')[0], ",")) {
    try {
      rpmspec::check_path_word("package name", name);
    } catch (const Error& error) {
      throw error.at(source.place);
    }
    if (contains(package.run_requires, name) || contains(package.build_requires, name)) continue;
    add_unique(package.implicit_build_requires, name);
  }
}

std::string source_identity(const Source& source) {
  if (!source.local.empty()) return fmt::format("{}\ncontent {}", source.file_name, source.content);
  std::string text = content_url(source.url);
  if (!source.sha256.empty()) text += "\nsha256 " + source.sha256;
  for (const Alternate& other : source.alternates) text += fmt::format("\nalternate {} {}", other.url, other.sha256);
  return text;
}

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

void resolve_sources(Draft& draft, const rpmspec::Tree& tree) {
  draft.package.sources = resolve_tags(draft.header.sources, ".file", *draft.text, tree);
  draft.package.patches = resolve_tags(draft.header.patches, ".patch", *draft.text, tree);
}

void finish_sources(Draft& draft, const Settings& settings, const rpmspec::Tree& tree) {
  Package& package = draft.package;
  for (const auto& digest : draft.header.directives.digests) apply_digest(package, digest);
  std::map<std::string, fs::path> given;
  if (settings.source_overrides.contains(package.name)) given = settings.source_overrides.at(package.name);
  if (const PackageSettings& own = settings_of(settings, package.name);
      !own.source.empty() && given.emplace("", own.source).second && !os::is_present(own.source))
    throw Error::usage("there is no file or folder " + own.source.string()).at(own.place);
  for (const auto& [tag, path] : given) override_source(package, tag, path);
  std::map<std::string, const Source*> by_name;
  for (auto* list : {&package.sources, &package.patches}) {
    for (Source& source : *list) {
      source.release = package.name + " " + package.version;
      learn_secrets_in(source.url);
      for (const Alternate& other : source.alternates) learn_secrets_in(other.url);
      if (!source.local.empty()) source.content = tree.digest(source.local);
      const Source* other = by_name.emplace(source.file_name, &source).first->second;
      if (other->url != source.url) {
        throw Error::usage("two sources have the file name '{}'", source.file_name)
            .at(source.place)
            .note("the other is at " + other->place.str())
            .hint("end a URL with ?output=/NAME");
      }
      add_fetch_requirements(package, source);
      package.inputs.push_back({source.tag, without_folders(source_identity(source), settings.specs)});
    }
  }
}

Macros source_checksum_macros(const Package& package) {
  Macros macros;
  const auto& sources = package.sources;
  if (std::ranges::none_of(sources, [](const Source& source) { return source.optional; })) return macros;
  for (const Source& source : sources) {
    const std::string name = fmt::format("cmsdist_chksum_source{}", source.number);
    if (source.optional) macros[name] = md5_hex(content_url(source.url));
    if (!source.overridden && fs::is_regular_file(source.local)) macros[name] = md5_hex(os::read_file(source.local));
  }
  return macros;
}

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
