#include "app/sharing.hpp"
#include "cache/keys.hpp"
#include "cli/command.hpp"
#include "report/table.hpp"

namespace bld::cli {
namespace {

int make_cache_keys(const Cli& cli, const std::string& name) {
  const cache::KeyFiles files = cache::generate_keys(name);
  const std::string key = cache::read_public_key(files.open);
  cli.answer({{"secret_file", files.secret}, {"public_file", files.open}, {"public_key", key}},
             fmt::format("Made the key {}.\nKeep secret, for 'bld cache push --key': {}\nHand out, for '--trust':"
                         "                  {}\n",
                         key.substr(0, 16), files.secret.string(), files.open.string()));
  return 0;
}

int push_packages(Cli& cli, app::Goods goods, const cache::PushRequest& request) {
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

}  // namespace

void add_cache(Cli& cli) {
  cli.group("cache", "Share builds through a signed binary cache", "bld cache push ucx --key site.key");
  const auto name = std::make_shared<std::string>();
  cli.command("cache keygen", "Write a signing key as NAME.key and NAME.pub", "bld cache keygen site",
              [&cli, name] { return make_cache_keys(cli, *name); })
      .word("name", *name, "The files' name, without the ending");

  const auto goods = std::make_shared<app::Goods>();
  const auto key = std::make_shared<std::string>();
  const auto request = std::make_shared<cache::PushRequest>();
  cli.command("cache push", "Sign and upload installed packages with their run-time dependencies",
              "bld cache push ucx --key site.key --cache site-cache",
              [&cli, goods, key, request] {
                request->key = *key;
                return push_packages(cli, *goods, *request);
              })
      .words("packages", goods->targets, "PKG, PKG@VERSION or PKG/HASH", Need::kOptional)
      .option("--release", goods->release, "NAME", "Push that release, for 'bld release install'")
      .flag("--all", goods->all, "Also the build dependencies, and whatever of the plan is installed after a failure")
      .flag("--allow-closed", goods->allow_closed, "Also push packages that have 'readers'")
      .option("--key", *key, "NAME.key", "The secret key", Need::kRequired)
      .flag("--allow-unsandboxed", request->allow_unsandboxed, "Also push what was built with --sandbox none")
      .flag("--replace", request->replace, "Upload even what the cache has from this key");
}

}  // namespace bld::cli
