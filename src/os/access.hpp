#pragma once

#include <sys/stat.h>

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
    kUnknown = 'u',  // tracing is denied here, so the program may have used anything
  };
  static constexpr std::string_view kAbsent = "-";
  static constexpr std::string_view kFolder = "d";
  static constexpr std::string_view kSpecial = "s";

  Kind kind = Kind::kProbe;
  std::string path;   // absolute, with no link on the way
  std::string stamp;  // what was there just before: one of the words above, or what tells versions of a file apart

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
  shim_format::put(bytes, access.kind, access.stamp + " " + access.path);
  return bytes;
}

inline std::vector<Access> decode_accesses(std::string_view bytes) {
  std::vector<Access> accesses;
  shim_format::for_each_field<Access::Kind>(bytes, [&](Access::Kind kind, std::string_view value) {
    const size_t blank = value.find(' ');
    if (blank == std::string_view::npos) return;
    accesses.push_back({kind, std::string(value.substr(blank + 1)), std::string(value.substr(0, blank))});
  });
  return accesses;
}

}  // namespace bld::os
