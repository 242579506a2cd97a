// `new`, `checksum` and `bump`, which write specs.

#include "app/spec_edits.hpp"
#include "cli/command.hpp"

namespace bld::cli {
namespace {

int show_edits(const Cli& cli, const std::vector<app::SpecEdit>& edits, const std::string& next = {}) {
  std::string text = edits.empty() ? "Every digest is right.\n" : "";
  Json list = Json::array();
  for (const app::SpecEdit& edit : edits) {
    text += fmt::format("{}: {}\n", edit.file, edit.text);
    list.push_back({{"package", edit.package}, {"file", edit.file}, {"text", edit.text}});
  }
  cli.answer({{"edits", std::move(list)}},
             next.empty() ? text : fmt::format("{}Try: {} build {}\n", text, cli.invocation(), next));
  return 0;
}

int write_new_spec(Cli& cli) {
  const std::string name = cli.text("name");
  return show_edits(cli, app::write_new_spec(cli.project(), name, cli.text("url"), cli.text("--release")), name);
}

int write_checksums(Cli& cli) { return show_edits(cli, app::write_checksums(cli.project(), cli.list("packages"))); }

int bump_version(Cli& cli) {
  const std::string name = cli.text("package");
  return show_edits(cli, app::bump_version(cli.project(), name, cli.text("version")), name);
}

const Registered kNew("new", "Write a first spec for a release archive",
                      "bld new hello https://example.org/hello-2.12.tar.gz", write_new_spec,
                      {arg::word("name", "The package's name"), arg::word("url", "The archive, as a URL or a file"),
                       arg::option("--release", "VERSION", "The version, if the archive's name does not tell it")});
const Registered kChecksum("checksum", "Download sources, and write their digests into the specs", "bld checksum hello",
                           write_checksums, {arg::words("packages", "PKG")});
const Registered kBump("bump", "Change a spec's version and digests", "bld bump hello 2.13", bump_version,
                       {arg::word("package", "PKG"), arg::word("version", "The new version")});

}  // namespace
}  // namespace bld::cli
