#include "fetch/fetcher.hpp"

#include "fetch/url.hpp"

namespace bld::fetch {

Strings places_for(const std::vector<Mirror>& mirrors, const std::string& url, const std::string& name) {
  // A mirror of https://host/ also serves the git repositories there.
  std::string repository;
  if (url.starts_with("git+")) repository = url.substr(4);
  if (url.starts_with("git://")) repository = "https" + url.substr(3);

  Strings places;
  for (const auto& mirror : mirrors) {
    for (const auto& replacement : mirror.replacements) {
      const std::string base = replacement.starts_with('/') ? "file://" + percent_encode(replacement) : replacement;
      if (mirror.prefix.empty()) {
        if (!name.empty()) add_unique(places, base + (base.ends_with('/') ? "" : "/") + percent_encode(name));
      } else if (url.starts_with(mirror.prefix)) {
        const bool needs_mark = !repository.empty() && !Url(base).is_git();
        add_unique(places, (needs_mark ? "git+" : "") + base + url.substr(mirror.prefix.size()));
      } else if (repository.starts_with(mirror.prefix)) {
        add_unique(places, (Url(base).is_git() ? "" : "git+") + base + repository.substr(mirror.prefix.size()));
      }
    }
  }
  add_unique(places, url);
  return places;
}

}  // namespace bld::fetch
