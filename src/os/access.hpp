#pragma once

#include <sys/stat.h>

#include <cctype>
#include <string>
#include <string_view>
#include <vector>

#include "base/shim_format.hpp"

// Header-only, for the shim.
namespace bld::os {

// One use of a path by a traced program.
struct Access {
  enum class Kind : char {
    kProbe = 'p',  // asked whether it exists, or what it is
    kRead = 'r',   // opened it, or ran it
    kList = 'l',
    kLink = 'k',  // passed through it
    kAppend = 'a',
    kWrite = 'w',
    kUnknown = 'u',  // the observer is blind here, so the program may have used anything
    kTraces = 't',   // a program wants ptrace for itself, and a process can have only one tracer
    kIllegal = 'i',  // a process that had this file mapped has died of an instruction that the CPU lacks
  };
  static constexpr std::string_view kAbsent = "-";
  static constexpr std::string_view kFolder = "d";
  static constexpr std::string_view kSpecial = "s";

  Kind kind = Kind::kProbe;
  std::string path;        // absolute, with no link on the way
  std::string stamp;       // what was there just before: one of the words above, or what tells versions of a file apart
  bool by_loader = false;  // the dynamic loader made the call, to start a program or to load a plugin

  // One letter stands for the kind, as a capital if the loader made the call.
  char letter() const {
    return static_cast<char>(by_loader ? std::toupper(static_cast<int>(kind)) : static_cast<int>(kind));
  }
  static Access of(char letter, std::string path, std::string stamp = {}) {
    return {static_cast<Kind>(std::tolower(letter)), std::move(path), std::move(stamp), std::isupper(letter) != 0};
  }

  bool found_file() const { return stamp.size() > 1; }
  bool writes() const { return kind == Kind::kAppend || kind == Kind::kWrite; }
};

// Every write moves a file's ctime, and no program can set it back.
inline std::string stamp_of(const struct stat& status) {
  if (S_ISDIR(status.st_mode)) return std::string(Access::kFolder);
  if (!S_ISREG(status.st_mode)) return std::string(Access::kSpecial);
  return std::to_string(status.st_ino) + "." + std::to_string(status.st_size) + "." +
         std::to_string(status.st_ctim.tv_sec) + "." + std::to_string(status.st_ctim.tv_nsec);
}

inline std::string stamp_of(const std::string& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 ? stamp_of(status) : std::string(Access::kAbsent);
}

inline std::string encode(const Access& access) {
  std::string bytes;
  shim_format::put(bytes, access.letter(), access.stamp + " " + access.path);
  return bytes;
}

inline std::vector<Access> decode_accesses(std::string_view bytes) {
  std::vector<Access> accesses;
  shim_format::for_each_field<char>(bytes, [&](char letter, std::string_view value) {
    const size_t blank = value.find(' ');
    if (blank == std::string_view::npos) return;
    accesses.push_back(Access::of(letter, std::string(value.substr(blank + 1)), std::string(value.substr(0, blank))));
  });
  return accesses;
}

}  // namespace bld::os
