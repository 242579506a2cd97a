#include "fetch/apt.hpp"

#include "os/process.hpp"

namespace bld::fetch {
namespace {

bool is_enabled(Stanza& entry) {
  return !contains(words("no false off 0 disable without"), to_lower(entry["enabled"])) && !entry["suites"].empty();
}

// Higher for what looks more like the distribution's main archive.
int likeness(Stanza& entry, const std::string& codename) {
  const Strings suites = words(entry["suites"]);
  const std::string& key = entry["signed-by"];
  const bool own_key = has_text(key, "/debian-archive-") || has_text(key, "/ubuntu-archive-");
  return (own_key ? 4 : 0) + (contains(suites, codename + "-updates") ? 4 : 0) + (contains(suites, codename) ? 2 : 0) +
         (key.empty() ? 1 : 0);
}

std::string source_stanza(const Stanza& entry, const std::string& uri) {
  std::string text = "Types: deb-src\nURIs: " + uri + "\n";
  for (const char* field : {"suites", "components", "signed-by", "trusted", "check-valid-until", "check-date",
                            "allow-insecure", "allow-weak", "by-hash", "snapshot"}) {
    const auto found = entry.find(field);
    if (found != entry.end() && !found->second.empty()) text += found->first + ": " + found->second + "\n";
  }
  return text + "\n";
}

fs::path apt_path(const std::string& key) {
  // It prints V='/etc/apt/sources.list'.
  const std::string line(trim(os::run_checked({.argv = {"apt-config", "shell", "V", key}})));
  return line.size() > 4 ? replace_all(line.substr(3, line.size() - 4), "'\\''", "'") : "";
}

std::string distribution_codename() {
  for (const auto& line : lines(os::read_if_exists("/etc/os-release").value_or(""))) {
    const Strings parts = words(line, "=\"'");
    if (parts.size() == 2 && parts[0] == "VERSION_CODENAME") return parts[1];
  }
  return "stable";
}

}  // namespace

std::vector<Stanza> parse_stanzas(std::string_view text) {
  std::vector<Stanza> stanzas(1);
  std::string field;
  for (const auto& line : lines(text)) {
    if (trim(line).empty()) {
      if (!stanzas.back().empty()) stanzas.emplace_back();
      field.clear();
    } else if (line[0] == ' ' || line[0] == '\t') {
      if (!field.empty()) stanzas.back()[field] += "\n" + line;
    } else if (const size_t colon = line.find(':'); line[0] != '#' && colon != std::string::npos) {
      field = to_lower(trim(line.substr(0, colon)));
      stanzas.back()[field] = trim(line.substr(colon + 1));
    }
  }
  if (stanzas.back().empty()) stanzas.pop_back();
  return stanzas;
}

std::vector<Stanza> parse_source_lines(std::string_view text) {
  std::vector<Stanza> entries;
  for (const auto& whole_line : lines(text)) {
    std::string line = whole_line.substr(0, whole_line.find('#'));
    Stanza entry;
    const size_t open = line.find('[');
    const size_t close = line.find(']', open);
    if (close != std::string::npos && words(line.substr(0, open)).size() == 1) {
      for (const auto& option : words(line.substr(open + 1, close - open - 1))) {
        entry[to_lower(option.substr(0, option.find('=')))] = option.substr(option.find('=') + 1);
      }
      line.replace(open, close - open + 1, " ");
    }
    const Strings parts = words(line);
    if (parts.size() < 3 || (parts[0] != "deb" && parts[0] != "deb-src")) continue;
    entry["uris"] = parts[1];
    entry["suites"] = parts[2];
    entry["components"] = join({parts.begin() + 3, parts.end()}, " ");
    entries.push_back(std::move(entry));
  }
  return entries;
}

std::vector<AptRepository> source_repositories(const std::vector<Stanza>& entries, const std::string& codename) {
  std::vector<AptRepository> repositories;
  std::map<std::string, int> ranks;
  for (Stanza entry : entries) {
    if (!is_enabled(entry)) continue;
    for (std::string uri : words(entry["uris"])) {
      if (uri.starts_with("cdrom:")) continue;
      if (uri.ends_with('/')) uri.pop_back();
      if (!ranks.contains(uri)) repositories.push_back({uri, ""});
      ranks[uri] = std::max(ranks[uri], likeness(entry, codename));
      const std::string stanza = source_stanza(entry, uri);
      std::string& sources = std::ranges::find(repositories, uri, &AptRepository::uri)->sources;
      if (!has_text(sources, stanza)) sources += stanza;
    }
  }
  std::ranges::stable_sort(repositories,
                           [&](const auto& a, const auto& b) { return ranks.at(a.uri) > ranks.at(b.uri); });
  return repositories;
}

std::vector<AptRepository> machine_repositories() {
  // A file that this user may not read is one that apt, run by this user, could not use either.
  const auto text_of = [](const fs::path& file) { return os::is_readable_file(file) ? os::read_file(file) : ""; };
  std::vector<Stanza> entries = parse_source_lines(text_of(apt_path("Dir::Etc::sourcelist/f")));
  for (const fs::path& file : os::entries_of(apt_path("Dir::Etc::sourceparts/d"))) {
    if (file.extension() == ".list") append(entries, parse_source_lines(text_of(file)));
    if (file.extension() == ".sources") append(entries, parse_stanzas(text_of(file)));
  }
  return source_repositories(entries, distribution_codename());
}

}  // namespace bld::fetch
