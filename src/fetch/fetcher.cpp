#include "fetch/fetcher.hpp"

#include <fmt/format.h>

#include <unistd.h>

#include "fetch/download_cache.hpp"
#include "fetch/guard.hpp"
#include "fetch/request.hpp"
#include "fetch/url.hpp"
#include "fetch/verify.hpp"
#include "os/lock.hpp"

namespace bld::fetch {

// The source itself, or an alternate.
struct Edition {
  std::string url;
  std::string name;
  std::string sha256;  // empty: the first download pins it
  fs::path pinned_in;  // empty if the digest is declared
  bool alternate = false;
};

// One place to ask for an edition.
struct Candidate {
  const Edition* edition;
  std::string url;
  std::string problem;
  bool timed_out = false;

  bool refutes_digest() const { return url == edition->url && has_text(problem, kWrongDigest); }
};

namespace {

// A file of this machine is read anew each time. Its pin serves only once it is gone.
bool is_at_hand(const std::string& url) { return ::access(local_file_of(url).c_str(), F_OK) == 0; }

std::string host_of(const std::string& url) {
  const Url parts(public_url(url));
  return parts.scheme == "pip" ? "pip:" : parts.address.substr(0, parts.address.find('/'));
}

// As a whole number: "1.2" is not named by "foo-1.2.1.tgz".
bool names_version(const std::string& url, const std::string& version) {
  return std::ranges::any_of(words(url, "/=:-_+~"), [&](const std::string& word) {
    const std::string rest = word.substr(word.starts_with('v') ? 1 : 0);
    return rest == version || (rest.starts_with(version + ".") && std::isalpha(rest[version.size() + 1]) != 0);
  });
}

}  // namespace

Strings places_for(const std::vector<Mirror>& mirrors, const std::string& url, const std::string& name) {
  // A mirror of https://host/ also serves the git repositories there.
  std::string repository;
  if (url.starts_with("git+")) repository = url.substr(4);
  if (url.starts_with("git://")) repository = "https" + url.substr(3);

  Strings places;
  for (const auto& mirror : mirrors) {
    const std::string& served = url.starts_with(mirror.prefix) ? url : repository;
    for (const auto& replacement : mirror.replacements) {
      const std::string base = replacement.starts_with('/') ? "file://" + percent_encode(replacement) : replacement;
      if (mirror.prefix.empty()) {
        if (!name.empty()) add_unique(places, base + (base.ends_with('/') ? "" : "/") + percent_encode(name));
      } else if (served.starts_with(mirror.prefix)) {
        const bool needs_mark = !repository.empty() && !Url(base).is_git();
        add_unique(places, (needs_mark ? "git+" : "") + base + served.substr(mirror.prefix.size()));
      }
    }
  }
  add_unique(places, url);
  return places;
}

struct Fetcher::Shared {
  const Settings& settings;
  std::function<void(const std::string&)> say;
  Impatience impatience;
  DownloadCache cache{settings.cache_dir / "downloads"};
  Pins locked = read_pins(settings.lock_file);
  Apt apt{settings.cache_dir / "downloads/apt", say};
  std::mutex mutex;
  std::set<std::string> slow_hosts;  // they timed out in this run, so later sources ask them last

  Edition edition(const std::string& url, const std::string& declared, bool alternate) const {
    Edition edition{url, file_name_of(url), to_lower(declared), {}, alternate};
    if (!declared.empty()) return edition;
    if (const auto found = locked.find(public_url(url)); found != locked.end()) {
      edition.sha256 = found->second;
      edition.pinned_in = settings.lock_file;
    } else if (const auto pin = is_at_hand(url) ? std::nullopt : cache.pin_of(url)) {
      edition.sha256 = *pin;
      edition.pinned_in = cache.pin_file(url);
    }
    return edition;
  }
};

// The fetching of one source.
class Fetcher::Job {
 public:
  Job(Shared& shared, const Source& source)
      : shared_(shared), source_(source), work_(shared.cache.work_folder(source.url)) {}

  Fetched run() {
    if (auto cached = from_cache()) return *cached;
    const os::FileLock lock(shared_.cache.lock_file(source_.url), [&](const std::string& holder) {
      shared_.say(fmt::format("waiting for {}, which downloads {}", holder, public_url(source_.url)));
    });
    if (auto cached = from_cache()) return *cached;
    list_candidates();
    const bool choice = candidates_.size() > 1;
    for (auto& candidate : candidates_) {
      candidate.timed_out = choice && is_slow(candidate.url);
      if (candidate.timed_out) continue;
      if (auto fetched = attempt(candidate, choice)) return *fetched;
    }
    for (auto& candidate : candidates_) {
      if (!choice || !candidate.timed_out) continue;
      if (auto fetched = attempt(candidate, false)) return *fetched;
    }
    // The address has another file now. Neither a namesake in the cache nor `optional` may hide that.
    if (std::ranges::any_of(candidates_, &Candidate::refutes_digest)) throw failure();
    if (auto cached = from_cache_by_name()) return *cached;
    if (!source_.optional) throw failure();
    shared_.say(fmt::format("going on without the optional {}", public_url(source_.url)));
    return {{}, {public_url(source_.url), public_url(source_.url), ""}};
  }

 private:
  Fetched result(const Edition& edition, const fs::path& file, const std::string& digest) const {
    const bool other_bytes = edition.alternate && edition.sha256 != editions_[0].sha256;
    return {file, {recorded_url(source_.url), recorded_url(edition.url), digest}, other_bytes};
  }

  // The release of this package, if another, whose source had that digest.
  std::string other_release_with(const Edition& edition) const {
    const std::string& digest = edition.sha256;
    if (shared_.cache.has_origin(digest, source_.url)) return "";
    const std::string package = source_.release.substr(0, source_.release.find(' ') + 1);
    // Then it was the earlier spec that had the wrong version.
    if (shared_.cache.has_origin(digest, edition.url) &&
        names_version(edition.url, source_.release.substr(package.size())))
      return "";
    for (const auto& release : shared_.cache.releases_with(digest)) {
      if (!package.empty() && release.starts_with(package) && release != source_.release) return release;
    }
    return "";
  }

  // Why the edition seems to be left over from another release. It is empty if nothing says so.
  std::string doubt_about(const Edition& edition, const fs::path& file = {}) const {
    if (const std::string other = other_release_with(edition); file.empty() && !other.empty())
      return "its digest is that of " + other;
    if (!edition.alternate) return "";
    const std::string version = file.empty() ? other_version_in_url(edition.url, source_)
                                             : other_version_in_archive(file, edition.url, source_);
    return version.empty() ? "" : fmt::format("it is an alternate for version {}, not {}", version, source_.release);
  }

  // When no place answers, a file of this name and digest will do, unless it is known to be of another release.
  std::optional<Fetched> from_cache_by_name() const {
    for (const auto& edition : editions_) {
      if (!doubt_about(edition).empty()) continue;
      const auto file = shared_.cache.find(edition.sha256, edition.name);
      if (file && doubt_about(edition, *file).empty()) return result(edition, *file, edition.sha256);
    }
    return std::nullopt;
  }

  std::optional<Fetched> from_cache() {
    editions_ = {shared_.edition(source_.url, source_.sha256, false)};
    for (const auto& other : source_.alternates) editions_.push_back(shared_.edition(other.url, other.sha256, true));
    for (const auto& edition : editions_) {
      if (!shared_.cache.has_origin(edition.sha256, source_.url)) continue;
      // What we pack has one digest under every compression, so there the name must fit too.
      const auto file = shared_.cache.find(edition.sha256, Url(edition.url).is_packed() ? edition.name : "");
      if (file) return result(edition, *file, edition.sha256);
    }
    return std::nullopt;
  }

  void list_candidates() {
    for (const auto& edition : editions_) {
      const Url url(edition.url);
      // Hundreds of packed sources are called source.tar.gz: only a digest tells a folder's file from the others.
      const std::string doubt = doubt_about(edition);
      const bool in_folders = url.scheme != "apt" && (!url.is_packed() || !edition.sha256.empty()) && doubt.empty();
      if (!doubt.empty()) doubts_ += fmt::format("\n  {}: {}", public_url(edition.url), doubt);
      if (!doubt.empty() && edition.alternate) continue;
      for (auto& place : places_for(shared_.settings.mirrors, edition.url, in_folders ? edition.name : "")) {
        candidates_.push_back({&edition, std::move(place)});
      }
    }
  }

  bool is_slow(const std::string& url) const {
    const std::lock_guard guard(shared_.mutex);
    return shared_.slow_hosts.contains(host_of(url));
  }

  std::optional<Fetched> attempt(Candidate& candidate, bool impatient) {
    if (shared_.settings.offline && !Url(candidate.url).is_local()) {
      candidate.problem = "not tried, because of --offline";
      return std::nullopt;
    }
    const std::string shown = public_url(candidate.url);
    shared_.say("fetching " + shown);
    try {
      return obtain(candidate, impatient);
    } catch (const Error& error) {
      candidate.problem = without_credentials(error.what());
      if (contains(words(candidate.problem, " :\n"), Guard::kRefusal) && !shared_.settings.guard.empty())
        candidate.problem =
            "refused: a change under test may fetch only from public addresses and the base's mirrors, and this leads "
            "to a loopback, private or link-local one";
      candidate.timed_out = dynamic_cast<const TimedOut*>(&error) != nullptr;
      if (error.kind() == Error::Kind::kUsage) {
        throw Error::usage("bad source {}: {}", shown, candidate.problem).at(source_.place);
      }
    }
    const std::string_view weight = has_text(candidate.problem, kWrongDigest) ? "warning: " : "";
    if (candidates_.size() > 1) shared_.say(fmt::format("{}cannot use {}: {}", weight, shown, candidate.problem));
    const std::lock_guard guard(shared_.mutex);
    if (candidate.timed_out) shared_.slow_hosts.insert(host_of(candidate.url));
    return std::nullopt;
  }

  Fetched obtain(const Candidate& candidate, bool impatient) {
    const Edition& edition = *candidate.edition;
    // What a killed run left.
    os::remove_tree(work_);
    const os::TempDir folder(work_);
    Request request{candidate.url, edition.name, edition.sha256, folder.path()};
    if (!contains(shared_.settings.unguarded_sources, candidate.url)) request.transfer.guard = shared_.settings.guard;
    if (impatient) {
      request.transfer.connect_seconds = shared_.impatience.connect_seconds;
      request.transfer.silence_seconds = shared_.impatience.silence_seconds;
    }
    request.transfer.progress = [&](std::uint64_t done, std::uint64_t total) {
      shared_.say(edition.name + ": " + format_bytes(done) + (total > 0 ? " of " + format_bytes(total) : ""));
    };
    const fs::path file = by_scheme(request);
    const bool packed = Url(candidate.url).is_packed();
    if (!packed || !edition.sha256.empty()) verify_download(file, edition.sha256);
    if (const std::string doubt = doubt_about(edition, file); !doubt.empty()) throw Error::failure(doubt);
    // Another machine's compression library may turn the same tar into other bytes.
    const auto content = packed && edition.sha256.empty() ? content_digest(file) : std::nullopt;
    const std::string digest = !edition.sha256.empty() ? edition.sha256 : content ? *content : os::sha256_file(file);
    const fs::path kept = shared_.cache.add(file, digest);
    shared_.cache.add_origin(digest, source_.url, source_.release);
    if (edition.sha256.empty()) shared_.cache.pin(edition.url, digest);
    if (edition.sha256.empty() && !is_at_hand(edition.url))
      shared_.say(fmt::format("{} has no declared digest; pinned to {}", public_url(edition.url), digest));
    return result(edition, kept, digest);
  }

  fs::path by_scheme(const Request& request) const {
    const Url url(request.url);
    if (url.is_git()) return fetch_git(request);
    if (url.scheme == "pip") return fetch_pip(request);
    if (url.scheme == "apt") return shared_.apt.fetch(request);
    if (!contains(words("http https ftp ftps file"), url.scheme)) {
      throw Error::usage("bld fetches http, https, ftp, ftps, file, git, git+https, git+ssh, git+file, pip and apt");
    }
    require_done(download(request_url(request.url), request.folder / request.name, request.transfer));
    return request.folder / request.name;
  }

  Error failure() const {
    std::string message = "cannot fetch " + (source_.file_name.empty() ? editions_[0].name : source_.file_name);
    std::string hint = shared_.settings.offline ? "run 'bld fetch' once without --offline"
                                                : "name another place under 'mirrors' in build.yaml";
    hint += fmt::format(", or give it with --source {}:{}=PATH", split(source_.release, ' ')[0], source_.tag);
    for (const auto& candidate : candidates_) {
      if (candidate.problem.empty()) continue;
      message += fmt::format("\n  {}: {}", public_url(candidate.url), replace_all(candidate.problem, "\n", "\n  "));
      if (!has_text(candidate.problem, kWrongDigest)) continue;
      const fs::path& pin = candidate.edition->pinned_in;
      hint = "if the source was meant to change, " +
             (pin.empty() ? "update its digest in the spec" : "remove its pin, which is in " + pin.string());
    }
    return Error::failure(message + doubts_).at(source_.place).hint(hint);
  }

  Shared& shared_;
  const Source& source_;
  fs::path work_;
  std::vector<Edition> editions_;
  std::vector<Candidate> candidates_;
  std::string doubts_;
};

Fetcher::Fetcher(const Settings& settings, std::function<void(const std::string&)> say, Impatience impatience)
    : shared_(new Shared{settings, say ? std::move(say) : [](const std::string&) {}, impatience}) {}

Fetcher::~Fetcher() = default;

Fetched Fetcher::fetch(const Source& source) { return Job(*shared_, source).run(); }

std::optional<std::string> Fetcher::pinned_digest(const Source& source) const {
  const Edition edition = shared_->edition(source.url, source.sha256, false);
  return edition.pinned_in.empty() ? std::nullopt : std::optional(edition.sha256);
}

}  // namespace bld::fetch
