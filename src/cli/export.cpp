#include "app/sharing.hpp"
#include "cli/command.hpp"

namespace bld::cli {
namespace {

int export_for_root(Cli& cli, const app::Goods& goods, const std::string& format) {
  const bool as_image = format == "oci";
  if (!as_image && format != "tar")
    throw Error::usage(fmt::format("--format takes bundle, oci or tar, not '{}'", format));
  if (!cli.text("--url").empty()) throw Error::usage("--url is for a bundle");
  const std::string at = cli.text("--at").empty() && as_image ? "/opt/bld" : cli.text("--at");
  if (!at.starts_with('/') || os::absolute_path(at) == "/") {
    throw Error::usage("--at must give the absolute path at which the root will lie")
        .hint("write, for example, --at /cvmfs/example.org/bld");
  }
  const fs::path out = os::absolute_path(cli.text("--out"));
  const exports::Published done = app::export_tree(
      cli.project(), goods, {out, os::absolute_path(at), cli.has("--allow-unsandboxed"), cli.has("--force-relocation")},
      as_image);
  cli.answer({{"path", out}, {"size", done.size}, {"digest", done.digest}, {"root", os::absolute_path(at)}},
             fmt::format("{}{} has {} for the root {}, and the digest {}\n", as_image ? "oci:" : "",
                         out.string() + (as_image ? ":latest" : ""), format_bytes(done.size), at, done.digest));
  return 0;
}

int export_packages(Cli& cli) {
  const std::string format = cli.text("--format", "bundle");
  app::Goods goods{cli.list("packages"), cli.text("--release"), cli.has("--allow-closed")};
  if (!cli.text("--over").empty()) goods.over = config::checked_upstream(cli.text("--over"), fs::current_path());
  if (!goods.over.empty() && format != "tar" && (format == "oci" || !goods.release.empty()))
    throw Error::usage("--over is for an archive, or for a bundle of packages").hint("pass --format tar");
  if (format != "bundle") return export_for_root(cli, goods, format);
  if (!cli.text("--at").empty() || cli.has("--force-relocation"))
    throw Error::usage("a bundle fits any root, so it takes neither --at nor --force-relocation")
        .hint("pass --format tar");
  const exports::Bundle bundle =
      app::export_bundle(cli.project(), goods, cli.text("--out"), cli.text("--url"), cli.has("--allow-unsandboxed"));
  for (const auto& warning : bundle.warnings) fmt::print(stderr, "warning: {}\n", warning);
  const std::string script = os::absolute_path(bundle.script);
  cli.answer({{"script", script}, {"size", bundle.size}, {"warnings", bundle.warnings}},
             fmt::format("The bundle has {}. To make a dev area:\n  {} TARGET\n", format_bytes(bundle.size),
                         shell_quote(script)));
  return 0;
}

const Registered kExport(
    {"export",
     "Write a bundle, a container image or an archive, for machines without bld",
     "bld export ucx --out ucx-bundle",
     export_packages,
     {arg::words("packages", "PKG, PKG@VERSION or PKG/HASH", Need::kOptional),
      arg::option("--release", "NAME", "Export that release, with its modules"),
      arg::flag("--allow-closed", "Also export packages that have 'readers'"),
      arg::option("--out", "PATH", "The folder of a bundle or an image, or the file of an archive", Need::kRequired),
      arg::option("--format", "bundle|oci|tar", "By default a bundle, whose install.sh makes a dev area"),
      arg::option("--at", "PATH",
                  "Where the root of an archive or an image will lie; for an image, by default /opt/bld"),
      arg::option("--over", "ROOT", "Leave out what that deployed root has, and use it in place"),
      arg::flag("--force-relocation", "Move there even what has paths that cannot be changed"),
      arg::option("--url", "URL", "Where a bundle will be served, so that install.sh alone is enough"),
      arg::flag("--allow-unsandboxed", "Also export what was built with --sandbox none")}});

}  // namespace
}  // namespace bld::cli
