#include "app/sharing.hpp"
#include "cache/keys.hpp"
#include "cli/command.hpp"

namespace bld::cli {
namespace {

int make_cache_keys(const Cli& cli) {
  const cache::KeyFiles files = cache::generate_keys(cli.text("name"));
  const std::string key = cache::read_public_key(files.open);
  cli.answer({{"secret_file", files.secret}, {"public_file", files.open}, {"public_key", key}},
             fmt::format("Made the key {}.\nKeep secret, for 'bld cache push --key': {}\nHand out, for '--trust':"
                         "                  {}\n",
                         key.substr(0, 16), files.secret.string(), files.open.string()));
  return 0;
}

int push_packages(Cli& cli) {
  app::Goods goods{cli.list("packages"), cli.text("--release"), cli.has("--allow-closed")};
  goods.all = cli.has("--all");
  const cache::PushRequest request{cli.text("--key"), cli.has("--allow-unsandboxed"), cli.has("--replace")};
  cache::PushResult result;
  // Only --all takes the stack when no package is named.
  const app::SiteStack stack = cli.stack(goods.all ? goods.targets : Strings{""});
  for (const app::StackPart& part : stack.parts()) {
    if (goods.all) goods.targets = part.targets;
    const cache::PushResult next = app::push_to_cache(*part.project, goods, request);
    result.cache = next.cache;
    append(result.variants, next.variants);
  }
  Json variants = Json::array();
  std::vector<Strings> rows{{"Package", "Level", "Result", "Size"}};
  for (const cache::Pushed& pushed : result.variants) {
    const char* outcome = pushed.uploaded ? "uploaded" : "present";
    rows.push_back({pushed.package, pushed.level, outcome, format_bytes(pushed.size)});
    variants.push_back({{"package", pushed.package},
                        {"level", pushed.level},
                        {"key", pushed.key},
                        {"size", pushed.size},
                        {"result", outcome}});
  }
  cli.answer({{"cache", result.cache}, {"variants", std::move(variants)}},
             report::format_table(rows) + "\nThey are in the cache " + result.cache + "\n");
  return 0;
}

const Registered kCache("cache", "Share builds through a signed binary cache", "bld cache push ucx --key site.key");
const Registered kKeygen("cache keygen", "Write a signing key as NAME.key and NAME.pub", "bld cache keygen site",
                         make_cache_keys, {arg::word("name", "The files' name, without the ending")});
const Registered kPush(
    {"cache push",
     "Sign and upload installed packages with their run-time dependencies",
     "bld cache push ucx --key site.key --cache site-cache",
     push_packages,
     {arg::words("packages", "PKG, PKG@VERSION or PKG/HASH", Need::kOptional),
      arg::option("--release", "NAME", "Push that release, for 'bld release install'"),
      arg::flag("--all", "Also the build dependencies, and whatever of the plan is installed after a failure"),
      arg::flag("--allow-closed", "Also push packages that have 'readers'"),
      arg::option("--key", "NAME.key", "The secret key", Need::kRequired),
      arg::flag("--allow-unsandboxed", "Also push what was built with --sandbox none"),
      arg::flag("--replace", "Upload even what the cache has from this key")}});

}  // namespace
}  // namespace bld::cli
