#include "fetch/request.hpp"

#include <fmt/format.h>

#include "base/hash.hpp"
#include "fetch/guard.hpp"
#include "fetch/url.hpp"
#include "os/lock.hpp"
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
  for (const auto& line : lines(os::read_or_empty("/etc/os-release"))) {
    const Strings parts = words(line, "=\"'");
    if (parts.size() == 2 && parts[0] == "VERSION_CODENAME") return parts[1];
  }
  return "stable";
}

// The machine's hooks and extra indexes serve its own package lists, and some hooks delete files of the system.
constexpr std::string_view kAptSettings = R"(#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Update::Post-Invoke-Stats;
#clear APT::Default-Release;
Dir::State::status "/dev/null";
Dir::Cache::pkgcache "";
Dir::Cache::srcpkgcache "";
Acquire::IndexTargets::deb-src::Contents-dsc::DefaultEnabled "false";
Acquire::IndexTargets::deb-src::Sources::KeepCompressedAs "lz4";
Acquire::PDiffs "false";
Acquire::Retries "1";
Acquire::http::Timeout "10";
Acquire::https::Timeout "10";
)";

std::string apt_problem(const os::Result& result) {
  for (const auto& line : lines(result.err)) {
    const bool serious = line.starts_with("E: ") || line.starts_with("W: Failed") || line.starts_with("W: GPG");
    if (serious) return line.substr(3);
  }
  return result.ok() ? "" : fmt::format("apt ended with status {}", result.status);
}

// Debian adds to the version of an archive from which it took files out.
std::string without_repack_mark(std::string version) {
  for (const char* mark : {"+dfsg", ".dfsg", "~dfsg", "+ds", "~ds", ".ds", "+repack"})
    version.resize(std::min(version.size(), version.find(mark)));
  return version;
}

// "1:1.2.13.dfsg-1" gives "1.2.13.dfsg".
std::string upstream_version(std::string_view version) {
  version.remove_prefix(version.find(':') + 1);
  return std::string(version.substr(0, version.rfind('-')));
}

// Lower is better; nothing if it is another release. Revisions of one upstream version share their archive.
std::optional<int> distance(const std::string& wanted, const std::string& offered) {
  if (offered == wanted) return 0;
  const std::string upstream = upstream_version(offered);
  if (upstream == wanted) return 1;
  if (upstream == upstream_version(wanted)) return 2;
  if (without_repack_mark(upstream) == wanted) return 3;
  return std::nullopt;
}

// NAME_VERSION.KIND.tar.*, or the only tarball of a native package.
std::string upstream_archive(Stanza& package, const std::string& kind) {
  std::string native;
  for (const auto& name : words(package["checksums-sha256"])) {
    if (!has_text(name, ".tar.") || name.ends_with(".asc") || has_text(name, "/")) continue;
    if (has_text(name, "." + kind + ".tar.")) return name;
    if (!has_text(name, ".debian.tar.") && !has_text(name, ".orig") && kind == "orig") native = name;
  }
  return native;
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
  std::ranges::stable_sort(repositories, std::greater<>(), [&](const auto& next) { return ranks.at(next.uri); });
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

// One package, looked for in one repository.
class Apt::Search {
 public:
  Search(Apt& apt, const AptRepository& repository, const Request& request, std::string name, std::string version)
      : apt_(apt), repository_(repository), request_(request), name_(std::move(name)), version_(std::move(version)) {}

  std::optional<fs::path> run() {
    if (auto file = from_index()) return file;
    update();
    if (auto file = from_index()) return file;
    return from_pool();
  }

  std::string explain() const {
    std::string reason = "has no source package " + name_;
    if (!offered_.empty()) reason = fmt::format("has {} only as {}", name_, join(offered_, ", "));
    if (!problem_.empty()) reason = "failed: " + problem_;
    return repository_.uri + " " + reason;
  }

 private:
  std::string kind() const {
    const auto component = Url(request_.url).option("component");
    return component ? "orig-" + *component : "orig";
  }

  os::Result run_apt(const std::string& program, const Strings& arguments) const {
    Strings argv{program, "-q", "-c", state_ / "apt.conf", "-o", "Dir::Etc::sourcelist=/dev/null"};
    for (const char* folder : {"Dir::Etc::sourceparts=@/sources", "Dir::State::lists=@/lists", "Dir::Cache=@/cache"})
      append(argv, {"-o", replace_all(folder, "@", state_.native())});
    os::Environment env = os::current_environment();
    if (const std::string& guard = request_.transfer.guard; !guard.empty()) {
      use_proxy(env, guard);
      append(argv, {"-o", "Acquire::http::Proxy=" + guard, "-o", "Acquire::https::Proxy=" + guard});
    }
    env["LC_ALL"] = "C";
    return os::run({.argv = concat(argv, arguments), .env = env, .cwd = request_.folder});
  }

  void update() {
    const os::FileLock lock(state_ / "lock");
    if (const std::lock_guard guard(apt_.mutex_); apt_.updated_.contains(state_)) {
      problem_ = apt_.updated_.at(state_);
      return;
    }
    apt_.say_("reading the source packages of " + without_credentials(repository_.uri));
    fs::create_directories(state_ / "lists/partial");
    fs::create_directories(state_ / "cache");
    os::write_file(state_ / "apt.conf", kAptSettings);
    os::write_file(state_ / "sources/bld.sources", repository_.sources, 0600);
    problem_ = apt_problem(run_apt("apt-get", {"update"}));
    const std::lock_guard guard(apt_.mutex_);
    apt_.updated_[state_] = problem_;
  }

  std::optional<fs::path> from_index() {
    // The lock waits for an update that is under way.
    if (const os::FileLock lock(state_ / "lock"); !fs::exists(state_ / "sources/bld.sources")) return std::nullopt;
    std::optional<std::pair<int, Stanza>> best;
    offered_.clear();
    for (auto& package : parse_stanzas(run_apt("apt-cache", {"showsrc", "--only-source", "--", name_}).out)) {
      if (package["package"] != name_) continue;
      add_unique(offered_, package["version"]);
      directory_ = package["directory"];
      const auto rank = distance(version_, package["version"]);
      if (rank && (!best || *rank < best->first)) best.emplace(*rank, package);
    }
    if (!best) return std::nullopt;
    const std::string archive = upstream_archive(best->second, kind());
    const std::string full = name_ + "=" + best->second["version"];
    const auto result = run_apt("apt-get", {"source", "--download-only", "--tar-only", "--only-source", "--", full});
    if (result.ok() && fs::is_regular_file(request_.folder / archive)) return own_copy(request_.folder / archive);
    problem_ = result.ok() ? full + " has no upstream archive" : apt_problem(result);
    return std::nullopt;
  }

  // A mirror's pool also holds the archives of the distribution's other releases. No signed index vouches for
  // those, so only a known digest does.
  std::optional<fs::path> from_pool() {
    constexpr const char* kHelper = "/usr/lib/apt/apt-helper";
    if (request_.sha256.empty() || !fs::exists(kHelper)) return std::nullopt;
    for (const char* ending : {"gz", "xz", "bz2"}) {
      const std::string name = fmt::format("{}_{}.{}.tar.{}", name_, upstream_version(version_), kind(), ending);
      const fs::path file = request_.folder / name;
      const std::string uri = fmt::format("{}/{}/{}", repository_.uri, directory_, name);
      if (run_apt(kHelper, {"download-file", "--", uri, file}).ok() && fs::is_regular_file(file)) return own_copy(file);
    }
    return std::nullopt;
  }

  // For a repository on this machine, apt only makes a link.
  static fs::path own_copy(const fs::path& file) {
    if (fs::is_symlink(file)) os::copy_tree(fs::canonical(file), file);
    return file;
  }

  Apt& apt_;
  const AptRepository& repository_;
  const Request& request_;
  std::string name_;
  std::string version_;
  fs::path state_ = apt_.folder_ / sha256(repository_.sources).substr(0, 16);
  Strings offered_;
  // In the pool. The index has no entry for a package that only another release has.
  std::string directory_ = fmt::format("pool/main/{}/{}", name_.substr(0, name_.starts_with("lib") ? 4 : 1), name_);
  std::string problem_;
};

fs::path Apt::fetch(const Request& request) {
  const Strings parts = split(Url(request.url).address, '=');
  if (parts.size() != 2 || !is_plain_word(parts[0], "+-.") || !is_plain_word(parts[1], "+-.:~") ||
      !is_plain_word(Url(request.url).option("component").value_or("orig"), "-")) {
    throw Error::usage("an apt source is apt:NAME=VERSION, or apt:NAME=VERSION?component=PART");
  }
  if (!os::find_program("apt-get")) throw Error::failure("this machine has no apt");
  std::string reasons;
  for (const auto& repository : machine_repositories()) {
    Search search(*this, repository, request, parts[0], parts[1]);
    if (auto file = search.run()) return *file;
    reasons += "\n  " + search.explain();
  }
  throw Error::failure(reasons.empty() ? "this machine's apt has no repositories"
                                       : "no repository of this machine gives that version:" + reasons);
}

}  // namespace bld::fetch
