#pragma once

#include <deque>

#include "env/script.hpp"
#include "os/process.hpp"
#include "support/testing.hpp"

namespace bld::env {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kOddRoot = "a b'c\"d$HOME`id`!e*[f]\\g&<h>;{i}#\xc3\xa9";
constexpr const char* kUserPath = "/usr/bin:/bin";

// Installed packages in a temporary root.
class Stack {
 public:
  explicit Stack(const std::string& root_name = "root") : root(temp / root_name) {}

  // It depends on all that were added before it. Each level gets `folders`, and `lib` holds its libraries.
  Manifest& add(const std::string& name, const Strings& levels = {"x86-64"}, Strings folders = {"bin", "lib"}) {
    Manifest package{.name = name, .group = "external", .version = "1.2", .full_version = "1.2-abc", .revision = "1"};
    package.arch = "arch";
    for (const Manifest& other : packages) {
      package.dependencies.push_back({other.name, other.full_version, "", other.directory(), ""});
    }
    std::sort(folders.begin(), folders.end());
    for (const auto& level : levels) {
      Artifact& artifact = package.variants.emplace_back(Artifact{.level = level});
      if (contains(folders, "lib")) artifact.library_dirs = {"lib"};
      for (const auto& folder : folders) {
        artifact.files.push_back({folder, FileEntry::Type::kFolder});
        fs::create_directories(package.tree(prefix(package), level) / folder);
      }
    }
    return packages.emplace_back(std::move(package));
  }

  std::string prefix(const Manifest& package) const { return root / package.directory(); }

  void install() const {
    for (const Manifest& package : packages) {
      for (const auto& [path, text] : profile_files(package, root)) os::write_file(prefix(package) + "/" + path, text);
    }
  }

  Selection all(const std::string& level = "") const {
    Selection selection{.root = root, .level = level};
    for (const Manifest& package : packages) selection.packages.push_back(&package);
    return selection;
  }

  // Runs `code` in a shell, and gives the environment that it leaves. Any complaint fails the test.
  os::Environment run(const std::string& shell, const std::string& code, os::Environment start = {}) const {
    const std::map<std::string, Strings> options{
        {"dash", {"-eu"}}, {"bash", {"--norc", "-eu"}}, {"tcsh", {"-f"}}, {"fish", {"--no-config"}}};
    os::write_file(temp / "code", code + "\n/usr/bin/env -0\n");
    start.insert({{"PATH", kUserPath}, {"HOME", temp.path()}, {"LC_ALL", "C.UTF-8"}});
    Strings argv = wrapper;
    argv.push_back(shell);
    append(argv, options.at(shell));
    argv.push_back(temp / "code");
    const os::Result result = os::run({.argv = argv, .env = start, .cwd = temp.path()});
    EXPECT_EQ(std::to_string(result.status) + result.err, "0") << shell << ": " << code;
    os::Environment left;
    for (const auto& item : words(result.out, {"\0", 1})) {
      left[item.substr(0, item.find('='))] = item.substr(item.find('=') + 1);
    }
    return left;
  }

  // As a user loads the output of `bld env`, after which `more` runs.
  os::Environment load(const std::string& shell, const Selection& selection, const os::Environment& start = {},
                       const std::string& more = "") const {
    os::write_file(temp / "script", script(parse_shell(shell), selection));
    const char* line = shell == "fish"   ? "cat script | source"
                       : shell == "tcsh" ? "eval \"`cat script`\""
                       : shell == "dash" ? "set -f; eval $(cat script)"
                                         : "eval \"$(cat script)\"";
    return run(shell, line + ("\n" + more), start);
  }

  // Sources the package's profile, after which `more` runs.
  os::Environment source(const std::string& shell, const Manifest& package, const os::Environment& start = {},
                         const std::string& more = "") const {
    os::Environment with_folder = start;
    with_folder["D"] = prefix(package) + "/etc/profile.d";
    return run(shell, (shell == "tcsh" ? "source $D:q/init.csh\n" : ". \"$D/init.sh\"\n") + more, with_folder);
  }

  os::TempDir temp;
  fs::path root;
  std::deque<Manifest> packages;
  Strings wrapper;  // starts each shell
};

inline bool has_shells() { return os::find_program("dash") && os::find_program("tcsh") && os::find_program("fish"); }

inline bool has_bubblewrap() {
  return os::find_program("bwrap") && os::run({.argv = {"bwrap", "--dev-bind", "/", "/", "true"}}).ok();
}

// Runs a command with `file` in the place of `target`.
inline Strings with_file(const fs::path& file, const fs::path& target) {
  return {"bwrap", "--dev-bind", "/", "/", "--ro-bind", file, target};
}

// An empty value in `expected` also stands for an unset variable.
inline void expect_values(os::Environment actual, const os::Environment& expected, const std::string& context) {
  for (const auto& [name, value] : expected) EXPECT_EQ(actual[name], value) << name << " in " << context;
}

inline void pretend_cpu(Stack& stack, const std::string& model) {
  os::write_file(stack.temp / "cpuinfo", "processor\t: 0\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: " +
                                             model + "\nmodel name\t: Xeon: 8592+\n\nprocessor\t: 1\nmodel\t\t: 1\n");
  stack.wrapper = with_file(stack.temp / "cpuinfo", "/proc/cpuinfo");
}

}  // namespace bld::env
