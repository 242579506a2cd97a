#pragma once

#include "audit/audit.hpp"
#include "os/process.hpp"
#include "support/testing.hpp"

namespace bld::audit {

// A variant that has been built in `build` and staged in `tree`, and is not yet installed in `root`.
class FreshTree : public testing::Test {
 protected:
  FreshTree() {
    input.level = "x86-64-v3";
    input.tree = dir / "tree";
    input.root = dir / "root";
    input.final_tree = input.root / "pkg/variants/x86-64-v3";
    input.padding = ".qzhwkxgtnvmrjspuwgzkqnhxtjvrmpsugxzqkhnwtmjrvspukzgqwxhntrmjvpsu";
    input.build_dir = dir / "build";
    input.seen_build_dir = "/build";
    sh("mkdir -p build root tree/{bin,lib}");
  }

  // `lib FILE CODE [FLAG...]` makes a shared library whose soname is its file name; `prog` makes a program.
  std::string sh(const std::string& script) const {
    const std::string helpers = R"sh(exec 2>&1
      prog() { mkdir -p "$(dirname "$1")"; echo "$2" > build/code.c; gcc -w -o "$1" build/code.c -Wl,--no-as-needed "${@:3}"; }
      lib() { prog "$@" -shared -fPIC -Wl,-soname,"$(basename "$1")"; }
    )sh";
    const os::Result result = os::run({.argv = {"bash", "-ec", helpers + script}, .cwd = dir.path()});
    EXPECT_TRUE(result.ok()) << script << "\n" << result.out;
    return std::string(trim(result.out));
  }

  // Each expected text is "SEVERITY FILE: part of the message", in the order of the findings.
  static void expect_findings(const std::vector<Finding>& findings, const Strings& expected) {
    Strings found;
    for (const auto& finding : findings) {
      const std::string head =
          words("error warning allowed")[static_cast<size_t>(finding.severity)] + " " + finding.file + ": ";
      const std::string wanted = found.size() < expected.size() ? expected[found.size()] : "";
      const bool fits = wanted.starts_with(head) && has_text(finding.message, wanted.substr(head.size()));
      found.push_back(fits ? wanted : head + finding.message);
    }
    EXPECT_EQ(found, expected);
  }

  os::TempDir dir;
  VariantInput input;
};

}  // namespace bld::audit
