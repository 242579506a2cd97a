#pragma once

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

}  // namespace bld::fetch
