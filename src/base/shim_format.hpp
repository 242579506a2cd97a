#pragma once

// The files through which bld and its compiler shim talk. Header-only, for the shim.
//
// All consist of fields: a tag byte, any bytes but NUL, and a NUL. The settings are one run of fields. The log is a
// series of records, each written at once, from a kBegin field to a kEnd field, so a torn record spoils no other.

#include <string>
#include <string_view>

namespace bld::shim_format {

constexpr std::string_view kVersion = "1";

// In the shim's folder.
constexpr std::string_view kSettingsFile = "settings";
constexpr std::string_view kLogFile = "calls";
constexpr std::string_view kAccessFile = "accesses";  // see os/access.hpp
// It is there while the two logs are whole. Removing a file needs no room on a full disk, as writing one would.
constexpr std::string_view kWholeMark = "whole";
// `bld-shim --bld-trace RULE... -- PROGRAM...` runs any program, and writes its uses of paths to this descriptor. A
// rule is +START for the paths to report, -START for paths to ignore, or one of the two words below.
constexpr std::string_view kSectionRule = "section";
constexpr std::string_view kIllegalRule = "illegal";
constexpr std::string_view kTraceOption = "--bld-trace";
constexpr int kTraceDescriptor = 3;
// bld-meter listens on this port of the sandbox for the guard, and sends the socket to bld through this descriptor.
constexpr int kGuardPort = 3128;
constexpr int kGuardDescriptor = 4;
// In the sandbox, a link to that folder. Build tools clear the environment, so a variable would not do.
constexpr std::string_view kSandboxLink = "/.bld-shim";

enum class Family : char {
  kGcc = 'g',
  kFortran = 'f',
  kClang = 'c',
  kNvcc = 'n',
  kVendor = 'v',  // takes gcc's flags
  kRust = 'r',
  kBinutils = 'b',
};

enum class Setting : char {
  kVersion = 'V',
  kFolder = 'F',
  kLevel = 'L',
  kLevelFlag = 'M',  // its -march, and any flags that spell it out
  kDrop = 'D',
  kAddedLinkFlag = 'A',
  kHeaders = 'I',         // a folder that is searched before the host's
  kCache = 'C',           // a folder of the compile cache; the first gets the new entries
  kWord = 'W',            // see MovingWords
  kEarlierWord = 'E',     // a hash that the files of a restamped dependency hold, with that dependency's label
  kIgnored = 'N',         // how a path starts whose use is not recorded
  kRecorded = 'H',        // how one starts that is recorded all the same
  kRecordsSources = 'O',  // the sources and archives that a compile reads are recorded, wherever they lie
  kTool = 'T',            // a call_name(); if that call names no level, it gets the next in place of kLevelFlag
  kToolFlag = 'U',
  kOldName = 'P',  // in an argument it becomes the next
  kNewName = 'Q',
  kStandIn = 'S',  // a path at which the shim stands; the next two describe it
  kFamily = 'K',
  kReal = 'R',
};

enum class Field : char {
  kBegin = 'B',  // the version
  kCompiler = 'c',
  kFolder = 'd',
  kMode = 'm',
  kArgument = 'a',  // as the compiler got it, with response files opened
  kOption = 'f',    // one that reaches the host compiler or the linker, joined to its value
  kSource = 's',
  kInput = 'i',  // an object or a library
  kOutput = 'o',
  kAdded = 'p',    // one of the arguments, which the shim has put there
  kCache = 'h',    // "hit" or "miss" for a compile, the same with "other " before it for a link or a test, or empty
  kArchive = 'A',  // a static library from outside the build that it read
  kEnd = 'E',
};

enum class Mode : char {
  kProbe = 'p',  // makes no machine code
  kAssembly = 'S',
  kCompile = 'c',
  kLink = 'l',
  kOtherTarget = 't',
};

// It stays the same when a build starts again.
inline std::string call_name(const std::string& folder, const std::string& source, const std::string& output) {
  return folder + " " + source + " " + output;
}

template <class Tag>
void put(std::string& bytes, Tag tag, std::string_view value) {
  bytes += static_cast<char>(tag);
  bytes += value;
  bytes += '\0';
}

// Calls visit(tag, value) for each complete field.
template <class Tag, class Visit>
void for_each_field(std::string_view bytes, Visit&& visit) {
  for (size_t end = 0; (end = bytes.find('\0')) != std::string_view::npos; bytes.remove_prefix(end + 1)) {
    if (end > 0) visit(static_cast<Tag>(bytes[0]), bytes.substr(1, end - 1));
  }
}

}  // namespace bld::shim_format
