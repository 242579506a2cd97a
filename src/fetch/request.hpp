#pragma once

#include <mutex>

#include "base/error.hpp"
#include "fetch/http.hpp"

namespace bld::fetch {

// One try at one URL. Each scheme has a function that takes it and returns a file in `folder`, or throws an Error
// that says only why not.
struct Request {
  std::string url;
  std::string name;    // for the file
  std::string sha256;  // empty if unknown; the caller checks it
  fs::path folder;     // empty, and the scheme's to use
  TransferOptions transfer;
};

// The host gave no answer in the time allowed.
struct TimedOut : Error {
  explicit TimedOut(std::string message) : Error(Error::failure(std::move(message))) {}
};

inline void require_done(const Transfer& transfer, const std::string& context = "") {
  if (transfer.outcome == Transfer::Outcome::kTimedOut) throw TimedOut(context + transfer.problem);
  if (!transfer.ok()) throw Error::failure(context + transfer.problem);
}

// A tarball of a repository at a ref.
fs::path fetch_git(const Request& request);
// A tarball that holds a Python package's file and, in files.list, that file's name.
fs::path fetch_pip(const Request& request);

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

// Gets the upstream archives of Debian source packages with the machine's apt, which knows its mirrors, proxies
// and keys. Each repository has a private index under `folder`, updated only when it does not give the archive.
class Apt {
 public:
  Apt(fs::path folder, std::function<void(const std::string&)> say)
      : folder_(std::move(folder)), say_(std::move(say)) {}

  // apt:NAME=VERSION. Safe between threads and processes.
  fs::path fetch(const Request& request);

 private:
  class Search;

  fs::path folder_;
  std::function<void(const std::string&)> say_;
  std::mutex mutex_;
  std::map<std::string, std::string> updated_;  // the repositories updated in this run, with what went wrong
};

}  // namespace bld::fetch
