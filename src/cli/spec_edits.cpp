// `new`, `checksum` and `bump`, which write specs.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "app/new_spec.hpp"
#include "cli/command.hpp"

namespace bld::cli {
namespace {

struct EditArguments {
  Strings packages;
  std::string package;
  std::string url;
  std::string version;
};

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

}  // namespace

void add_spec_edits(Cli& cli) {
  const auto given = std::make_shared<EditArguments>();
  cli.command("new", "Write a first spec for a release archive", "bld new hello https://example.org/hello-2.12.tar.gz",
              [&cli, given] {
                return show_edits(cli, app::write_new_spec(cli.project(), given->package, given->url, given->version),
                                  given->package);
              })
      .word("name", given->package, "The package's name")
      .word("url", given->url, "The archive, as a URL or a file")
      .option("--release", given->version, "VERSION", "The version, if the archive's name does not tell it");
  cli.command("checksum", "Download sources, and write their digests into the specs", "bld checksum hello",
              [&cli, given] { return show_edits(cli, app::write_checksums(cli.project(), given->packages)); })
      .words("packages", given->packages, "PKG");
  cli.command("bump", "Change a spec's version and digests", "bld bump hello 2.13",
              [&cli, given] {
                return show_edits(cli, app::bump_version(cli.project(), given->package, given->version),
                                  given->package);
              })
      .word("package", given->package, "PKG")
      .word("version", given->version, "The new version");
}

}  // namespace bld::cli
