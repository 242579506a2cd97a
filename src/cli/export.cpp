#include "app/sharing.hpp"
#include "cli/command.hpp"

namespace bld::cli {
namespace {

struct ExportArguments {
  app::Goods goods;
  std::string out;
  std::string url;
  std::string format = "bundle";
  std::string at;
  std::string over;
  bool allow_unsandboxed = false;
  bool force_relocation = false;
};

int export_for_root(Cli& cli, const ExportArguments& arguments) {
  const bool as_image = arguments.format == "oci";
  if (!as_image && arguments.format != "tar")
    throw Error::usage(fmt::format("--format takes bundle, oci or tar, not '{}'", arguments.format));
  if (!arguments.url.empty()) throw Error::usage("--url is for a bundle");
  const std::string at = arguments.at.empty() && as_image ? "/opt/bld" : arguments.at;
  if (!at.starts_with('/') || os::absolute_path(at) == "/") {
    throw Error::usage("--at must give the absolute path at which the root will lie")
        .hint("write, for example, --at /cvmfs/example.org/bld");
  }
  const fs::path out = os::absolute_path(arguments.out);
  const exports::Published done =
      app::export_tree(cli.project(), arguments.goods,
                       {out, os::absolute_path(at), arguments.allow_unsandboxed, arguments.force_relocation}, as_image);
  cli.answer({{"path", out}, {"size", done.size}, {"digest", done.digest}, {"root", os::absolute_path(at)}},
             fmt::format("{}{} has {} for the root {}, and the digest {}\n", as_image ? "oci:" : "",
                         out.string() + (as_image ? ":latest" : ""), format_bytes(done.size), at, done.digest));
  return 0;
}

int export_packages(Cli& cli, ExportArguments arguments) {
  if (!arguments.over.empty()) arguments.goods.over = config::checked_upstream(arguments.over, fs::current_path());
  if (!arguments.over.empty() && arguments.format != "tar" &&
      (arguments.format == "oci" || !arguments.goods.release.empty()))
    throw Error::usage("--over is for an archive, or for a bundle of packages").hint("pass --format tar");
  if (arguments.format != "bundle") return export_for_root(cli, arguments);
  if (!arguments.at.empty() || arguments.force_relocation)
    throw Error::usage("a bundle fits any root, so it takes neither --at nor --force-relocation")
        .hint("pass --format tar");
  const exports::Bundle bundle =
      app::export_bundle(cli.project(), arguments.goods, arguments.out, arguments.url, arguments.allow_unsandboxed);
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
  cli.command("export", "Write a bundle, a container image or an archive, for machines without bld",
              "bld export ucx --out ucx-bundle", [&cli, arguments] { return export_packages(cli, *arguments); })
      .words("packages", arguments->goods.targets, "PKG, PKG@VERSION or PKG/HASH", Need::kOptional)
      .option("--release", arguments->goods.release, "NAME", "Export that release, with its modules")
      .flag("--allow-closed", arguments->goods.allow_closed, "Also export packages that have 'readers'")
      .option("--out", arguments->out, "PATH", "The folder of a bundle or an image, or the file of an archive",
              Need::kRequired)
      .option("--format", arguments->format, "bundle|oci|tar", "By default a bundle, whose install.sh makes a dev area")
      .option("--at", arguments->at, "PATH",
              "Where the root of an archive or an image will lie; for an image, by default /opt/bld")
      .option("--over", arguments->over, "ROOT", "Leave out what that deployed root has, and use it in place")
      .flag("--force-relocation", arguments->force_relocation, "Move there even what has paths that cannot be changed")
      .option("--url", arguments->url, "URL", "Where a bundle will be served, so that install.sh alone is enough")
      .flag("--allow-unsandboxed", arguments->allow_unsandboxed, "Also export what was built with --sandbox none");
}

}  // namespace bld::cli
