#include "plan/draft_sources.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include "base/secrets.hpp"
#include "plan/draft_inputs.hpp"
#include "plan/driver_macros.hpp"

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
  const auto source =
      std::ranges::find_if(package.sources, [&](const Source& other) { return other.number == digest.source; });
  if (source == package.sources.end() || !source->local.empty()) {
    throw Error::usage(fmt::format("'{}' downloads no Source{}", package.name, digest.source)).at(digest.place);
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
    throw Error::usage(
        fmt::format("'{}' has no {} for --source to replace", package.name, tag.empty() ? "source" : tag));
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
        throw Error::usage(fmt::format("two sources have the file name '{}'", source.file_name))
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

}  // namespace bld::plan
