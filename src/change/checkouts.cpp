#include "change/side.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "os/process.hpp"

namespace bld::change {
namespace {

os::Command git_in(const fs::path& folder, const Strings& arguments) {
  os::Command command{{"git", "-C", folder}};
  append(command.argv, arguments);
  return command;
}

// A change's .gitattributes must not start a filter or a merge driver of the user's.
os::Command git_in_copy(const fs::path& folder, const Strings& arguments) {
  os::Command command = git_in(folder, {"-c", "user.name=bld", "-c", "user.email=bld@localhost"});
  append(command.argv, arguments);
  command.env = {{"PATH", os::get_env("PATH")}, {"GIT_CONFIG_NOSYSTEM", "1"}, {"LC_ALL", "C"}};
  return command;
}

std::string first_line_of(const os::Command& command) { return lines(os::run_checked(command)).at(0); }

// So that "../other" in a build.yaml leads where it does from the repository.
void link_neighbours(const fs::path& mirror, const fs::path& repository) {
  for (fs::path own = repository; own.has_relative_path(); own = own.parent_path()) {
    std::error_code unreadable;
    for (const auto& entry : fs::directory_iterator(own.parent_path(), unreadable)) {
      if (entry.path() != own) fs::create_symlink(entry.path(), mirror / entry.path().relative_path());
    }
  }
}

}  // namespace

Checkouts::Checkouts() {
  const os::Result top = os::run(git_in(".", {"rev-parse", "--show-toplevel"}));
  if (!top.ok()) {
    throw Error::usage("git finds no work tree here")
        .note(std::string(trim(top.err)))
        .hint("run this in the repository of the specs");
  }
  repository_ = lines(top.out).at(0);
}

bool Checkouts::has_uncommitted_changes() const {
  return !os::run(git_in(repository_, {"--no-optional-locks", "status", "--porcelain", "-uno"})).out.empty();
}

std::string Checkouts::resolve(const std::string& ref, const std::string& option) const {
  const os::Result found =
      os::run(git_in(repository_, {"rev-parse", "--verify", "--quiet", "--end-of-options", ref + "^{commit}"}));
  if (found.ok()) return lines(found.out).at(0);
  throw Error::usage(fmt::format("{}: the repository has no commit '{}'", option, ref))
      .hint("fetch it first; a branch of a remote is written as origin/NAME");
}

void Checkouts::make(const std::string& side, const std::string& base, const Strings& others) const {
  const fs::path folder = in_copy(side, repository_);
  fs::create_directories(folder);
  link_neighbours(scratch_ / side, repository_);
  const auto own = [&](const std::string& name) {
    return repository_ / first_line_of(git_in(repository_, {"rev-parse", "--git-path", name}));
  };
  const std::string format = first_line_of(git_in(repository_, {"rev-parse", "--show-object-format"}));
  // Borrowed objects, not a clone: that would miss commits which no branch has, as those of a pull request.
  os::run_checked(git_in_copy(folder, {"init", "--quiet", "--template=", "--object-format=" + format}));
  os::write_file(folder / ".git/objects/info/alternates", own("objects").string() + "\n");
  const auto shallow = os::read_if_exists(own("shallow"));
  if (shallow) os::write_file(folder / ".git/shallow", *shallow);
  os::run_checked(git_in_copy(folder, {"checkout", "--quiet", "--detach", base}));

  for (const auto& commit : others) {
    if (!os::run(git_in_copy(folder, {"merge-base", "HEAD", commit})).ok()) {
      throw Error::usage(fmt::format("{} and the base have no commit in common", commit))
          .hint(shallow ? "the clone is shallow: run 'git fetch --unshallow'" : "check --base");
    }
    const os::Result merged = os::run(git_in_copy(folder, {"merge", "--quiet", "--no-edit", commit}));
    if (merged.ok()) continue;
    throw Error::failure(fmt::format("{} cannot be merged\n{}", commit, trim(merged.out + merged.err)))
        .hint("rebase the change on its base");
  }
}

fs::path Checkouts::in_copy(const std::string& side, const fs::path& path) const {
  return os::is_within(path, repository_) ? scratch_ / side / path.relative_path() : path;
}

fs::path Checkouts::real(const std::string& side, const fs::path& path) const {
  return os::is_within(path, scratch_ / side) ? "/" / path.lexically_relative(scratch_ / side) : path;
}

}  // namespace bld::change
