#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "app/sharing.hpp"
#include "cli/command.hpp"

namespace bld::cli {
namespace {

struct ExportArguments {
  Strings targets;
  std::string out;
  std::string url;
  bool allow_unsandboxed = false;
};

int export_packages(Cli& cli, const ExportArguments& arguments) {
  const exports::Bundle bundle =
      app::export_bundle(cli.project(), arguments.targets, arguments.out, arguments.url, arguments.allow_unsandboxed);
  for (const auto& warning : bundle.warnings) fmt::print(stderr, "warning: {}\n", warning);
  const std::string script = os::absolute_path(bundle.script);
  cli.answer({{"script", script}, {"size", bundle.size}, {"warnings", bundle.warnings}},
             fmt::format("The bundle has {}. To make a dev area:\n  {} TARGET\n", format_bytes(bundle.size),
                         shell_quote(script)));
  return 0;
}

}  // namespace

void add_export(Cli& cli) {
  const auto arguments = std::make_shared<ExportArguments>();
  cli.command("export", "Write a bundle whose install.sh makes a dev area on a machine without bld",
              "bld export ucx --out ucx-bundle", [&cli, arguments] { return export_packages(cli, *arguments); })
      .words("packages", arguments->targets, "PKG, PKG@VERSION or PKG/HASH")
      .option("--out", arguments->out, "DIR", "Gets install.sh and the folder 'bundle'", Need::kRequired)
      .option("--url", arguments->url, "URL", "Where DIR will be served, so that install.sh alone is enough")
      .flag("--allow-unsandboxed", arguments->allow_unsandboxed, "Also export what was built with --sandbox none");
}

}  // namespace bld::cli
