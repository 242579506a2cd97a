#include "plan/shell_world.hpp"

#include <fmt/core.h>

namespace bld::plan {

sandbox::Box planning_box(const platform::Platform& platform, const Settings& settings) {
  sandbox::Box box = platform.box();
  for (const fs::path& folder : settings.specs) box.mounts.push_back(sandbox::Mount::read_only(folder));
  return box;
}

std::string ShellWorld::shell(const std::string& command) {
  const os::Result result = shell_.run(command);
  if (result.timed_out) {
    throw Error::usage("this shell command did not end within 60 s, or printed more than 16 MiB");
  }
  // rpm uses the output whatever the status, and specs rely on that.
  if (!result.ok() && !result.err.empty()) {
    say(fmt::format("%({}) ended with status {}: {}", command, result.status, lines(result.err).at(0)));
  }

  return answers.emplace_back(result.out);
}

bool ShellWorld::exists(const std::string& path) {
  if (!specs.empty() && os::is_within(path, specs)) return shell_.run("test -e " + shell_quote(path)).ok();
  tested_paths.push_back(path);
  std::error_code ignored;
  // A relative path would depend on where bld was started.
  const bool found = path.starts_with('/') && fs::exists(path, ignored);
  answers.push_back(fmt::format("{} {}", path, found ? "exists" : "is missing"));
  return found;
}

// The user's own environment reaches no spec: it may hold secrets, and no hash covers it.
std::string ShellWorld::variable(const std::string& name) { return sandbox::base_environment()[name]; }

}  // namespace bld::plan
