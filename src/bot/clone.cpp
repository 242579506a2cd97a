#include "bot/clone.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "os/interrupt.hpp"

namespace bld::bot {

Clone::Clone(fs::path folder, std::string url, const std::string& commit, const std::string& token)
    : url_(std::move(url)),
      command_{.argv = {"git"}, .env = os::current_environment(), .cwd = std::move(folder), .timeout_seconds = 3600} {
  os::Environment& env = command_.env.value();
  for (const char* name : {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"}) env.erase(name);
  Strings init{"init", "--quiet", "--template=", "."};
  if (commit.size() == 64) init.emplace_back("--object-format=sha256");
  must(init);

  env["GIT_ALLOW_PROTOCOL"] = "http:https";
  env["GIT_TERMINAL_PROMPT"] = "0";
  env["BLD_FORGE_TOKEN"] = token;
  // The empty helper drops the user's own, which would store the token. The next answers for this URL alone.
  const std::string helper = R"(!f() { printf 'username=x-access-token\npassword=%s\n' "$BLD_FORGE_TOKEN"; }; f)";
  append(command_.argv, {"-c", "credential.helper=", "-c", fmt::format("credential.{}.helper={}", url_, helper)});
  for (const char* setting :
       {"gc.auto=0", "core.hooksPath=/dev/null", "user.name=bld", "user.email=bld@localhost", "commit.gpgSign=false"})
    append(command_.argv, {"-c", setting});
}

os::Result Clone::git(const Strings& arguments) const {
  os::Command command = command_;
  append(command.argv, arguments);
  return os::run(command);
}

std::string Clone::must(const Strings& arguments) const {
  const os::Result result = git(arguments);
  if (!result.ok()) throw Error::failure(fmt::format("git {} failed: {}", arguments[0], trim(result.err)));
  return result.out;
}

void Clone::fetch(const Strings& refspecs, int attempts) const {
  Strings arguments{"fetch", "--quiet", "--no-tags", "--", url_};
  append(arguments, refspecs);
  for (int attempt = 1;; os::pause_for(attempt++)) {
    const os::Result fetched = git(arguments);
    if (fetched.ok()) return;
    if (attempt == attempts) throw Error::failure("cannot fetch the commits: " + std::string(trim(fetched.err)));
  }
}

}  // namespace bld::bot
