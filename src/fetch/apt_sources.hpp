#pragma once

#include <map>

#include "os/files.hpp"

namespace bld::fetch {

// A paragraph of a Debian control file, by field name in lower case. Further lines of a value keep their indent.
using Stanza = std::map<std::string, std::string>;

std::vector<Stanza> parse_stanzas(std::string_view text);
// The entries of a sources.list, as the stanzas of a .sources file.
std::vector<Stanza> parse_source_lines(std::string_view text);

struct AptRepository {
  std::string uri;
  std::string sources;  // a .sources file that asks it for source packages alone
};

// One for each URI. The distribution's own come first, so that a third party's is rarely asked at all.
std::vector<AptRepository> source_repositories(const std::vector<Stanza>& entries, const std::string& codename);
// Those of this machine, wherever its apt looks for them.
std::vector<AptRepository> machine_repositories();

}  // namespace bld::fetch
