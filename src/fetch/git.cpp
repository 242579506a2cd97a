#include "fetch/git.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include "fetch/archive.hpp"
#include "fetch/guard.hpp"
#include "fetch/request.hpp"
#include "fetch/url.hpp"

namespace bld::fetch {
namespace {

struct GitSource {
  std::string remote;
  std::string branch;  // empty: master, or else the remote's default
  std::string ref;     // "HEAD": the branch's tip
  std::string top_folder;
};

// Nothing that git could take for an option, a refspec or a pattern.
bool is_ref_name(const std::string& name) {
  const auto is_odd = [](char c) { return static_cast<unsigned char>(c) <= ' ' || has_text(":*?[\\", {&c, 1}); };
  return !name.empty() && name[0] != '-' && name[0] != '+' && std::ranges::none_of(name, is_odd);
}

GitSource parse_git_source(const Url& url) {
  const std::string transport = url.scheme == "git" ? "https" : url.scheme.substr(4);
  if (!contains(Strings{"https", "http", "ssh", "file"}, transport)) {
    throw Error::usage("git sources start with git://, git+https://, git+http://, git+ssh:// or git+file://");
  }
  if (url.address.empty() || url.address.starts_with('-') ||
      has_text(url.address.substr(0, url.address.find('/')), "@-")) {
    throw Error::usage("it names no repository");
  }
  GitSource source{transport + "://" + url.address, "", "HEAD", ""};
  if (const auto obj = url.option("obj")) {
    const size_t slash = obj->rfind('/');
    source.branch = obj->substr(0, slash);
    if (slash != std::string::npos) source.ref = obj->substr(slash + 1);
    if (!is_ref_name(source.branch) || !is_ref_name(source.ref)) {
      throw Error::usage("obj={} is not BRANCH/TAG, BRANCH/COMMIT or BRANCH/HEAD", *obj);
    }
  }
  const Strings path = words(url.address, "/");
  std::string name = path.empty() ? "" : path.back();
  if (name.ends_with(".git")) name.resize(name.size() - 4);
  const std::string tip = source.branch.empty() ? "master" : source.branch;
  source.top_folder = url.option("export").value_or(name + (source.ref == "HEAD" ? tip : source.ref));
  if (source.top_folder.starts_with('/') || contains(split(source.top_folder, '/'), "..")) {
    throw Error::usage("export={} leads outside the archive", source.top_folder);
  }
  return source;
}

class Checkout {
 public:
  // The user's settings may route and authenticate, but not change the files.
  Checkout(const fs::path& folder, const Request& request, bool local)
      : git_(folder, words("core.autocrlf=false core.eol=lf core.symlinks=true core.attributesFile=/dev/null "
                           "core.fsmonitor=false maintenance.auto=false http.lowSpeedLimit=100 http.lowSpeedTime=120")),
        transfer_(request.transfer) {
    os::Environment& env = git_.env;
    env["GIT_LFS_SKIP_SMUDGE"] = env["GIT_ATTR_NOSYSTEM"] = "1";
    env["GIT_ALLOW_PROTOCOL"] = transfer_.guard.empty() ? "https:http:ssh:git" : "https:http";
    // A remote repository's submodules may not name folders of this machine.
    if (local) env["GIT_ALLOW_PROTOCOL"] += ":file";
    if (transfer_.guard.empty()) return;
    use_proxy(env, transfer_.guard);
    env["GIT_CONFIG_COUNT"] = "1";
    env["GIT_CONFIG_KEY_0"] = "http.proxy";
    env["GIT_CONFIG_VALUE_0"] = transfer_.guard;
  }

  void check_out(const GitSource& source) {
    git_.must({"init", "-q", "--template="});
    git_.must({"remote", "add", "--", "origin", source.remote});
    git_.must({"checkout", "-q", "--detach", fetch_commit(source), "--"});
  }

  void add_submodules() {
    if (git_.run({"submodule", "-q", "update", "--init", "--recursive", "--depth=1"}).ok()) return;
    // Not every server hands out a single commit.
    git_.must({"submodule", "-q", "deinit", "--force", "--all"});
    os::remove_tree(git_.cwd / ".git/modules");
    git_.must({"submodule", "-q", "update", "--init", "--recursive"});
  }

  // A checkout has only pointers to the files that Git LFS holds.
  void add_large_files(bool submodules) const {
    Strings repositories{"."};
    if (submodules)
      append(repositories, lines(git_.must({"submodule", "-q", "foreach", "--recursive", "echo \"$displaypath\""})));
    for (const auto& repository : repositories) {
      const Strings pointers = lfs_pointers(repository);
      if (pointers.empty()) continue;
      // It goes to the loopback address without asking a proxy.
      if (!transfer_.guard.empty())
        throw Error::failure("Git LFS holds {}, and the bot takes such files only from the base's sources",
                             pointers[0]);
      const os::Result pull = git_.run({"-C", repository, "-c", "filter.lfs.process=git-lfs filter-process", "-c",
                                        "filter.lfs.clean=git-lfs clean -- %f", "-c", "lfs.fetchinclude=", "-c",
                                        "lfs.fetchexclude=", "lfs", "pull"});
      const Strings left = lfs_pointers(repository);
      if (left.empty()) continue;
      throw Error::failure("Git LFS holds {}{}, and {}", left[0], left.size() > 1 ? " and other files" : "",
                           os::find_program("git-lfs")
                               ? "'git lfs pull' did not bring it: " + std::string(trim(pull.err))
                               : "git-lfs is not installed");
    }
  }

 private:
  // A file that merely looks like a pointer has no such attribute.
  Strings lfs_pointers(const fs::path& repository) const {
    Strings pointers;
    for (const auto& name :
         words(git_.must({"-C", repository, "ls-files", "-z", "--", ":(attr:filter=lfs)"}), {"\0", 1})) {
      const fs::path file = git_.cwd / repository / name;
      if (os::is_real_file(file) && os::MappedFile(file).bytes().starts_with("version https://git-lfs")) {
        pointers.push_back((repository / name).lexically_normal());
      }
    }
    return pointers;
  }

  std::string commit_of(const std::string& revision) const {
    return std::string(trim(git_.run({"rev-parse", "-q", "--verify", "--end-of-options", revision + "^{commit}"}).out));
  }

  std::string fetch_commit(const GitSource& source) const {
    const std::string branch = "refs/heads/" + (source.branch.empty() ? "master" : source.branch);
    Strings names{"refs/tags/" + source.ref};
    if (source.ref == "HEAD") names = {branch, source.branch.empty() ? "HEAD" : "refs/tags/" + source.branch};
    // git has no timeout for connecting, so this short question is the one with a limit.
    const Strings offered =
        words(git_.must({"ls-remote", "--", "origin", branch, names.back()}, transfer_.silence_seconds));
    const auto found = std::find_first_of(names.begin(), names.end(), offered.begin(), offered.end());
    if (found == names.end() && source.ref == "HEAD") {
      throw Error::failure("the repository has no branch or tag '{}'", branch.substr(11));
    }
    const std::string wanted = found != names.end() ? *found : source.ref;
    const bool whole_id = source.ref.size() == 40 && is_hex(source.ref);
    const bool is_named = found != names.end();
    const bool shallow = (is_named || whole_id) && git_.run({"fetch", "-q", "--depth=1", "--", "origin", wanted}).ok();
    if (is_named && !shallow) git_.must({"fetch", "-q", "--", "origin", wanted});
    if (is_named || shallow) return commit_of("FETCH_HEAD");
    // An abbreviated commit can only be looked for in the history.
    git_.must(
        {"fetch", "-q", "--tags", "--", "origin", contains(offered, branch) ? branch : "refs/heads/*:refs/all/*"});
    std::string commit = commit_of(source.ref);
    if (commit.empty()) {
      throw Error::failure("there is no tag '{}', nor such a commit on '{}'", source.ref, source.branch);
    }
    return commit;
  }

  Git git_;
  const TransferOptions& transfer_;
};

// The pattern is that of `find -path`: "./src/*".
void keep_only(const fs::path& folder, const std::string& pattern) {
  Strings names = os::list_tree(folder);
  std::ranges::reverse(names);
  for (const auto& name : names) {
    std::error_code not_empty;
    if (::fnmatch(pattern.c_str(), ("./" + name).c_str(), 0) != 0) fs::remove(folder / name, not_empty);
  }
  if (fs::is_empty(folder)) throw Error::failure("filter={} matches no file", pattern);
}

}  // namespace

Git::Git(const fs::path& folder, const Strings& settings) : cwd(folder) {
  for (const auto& setting : settings) append(argv, {"-c", setting});
  // These are set when bld runs from a git hook, and would point git at the user's own repository.
  for (const char* name : {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR",
                           "GIT_NAMESPACE", "GIT_ALTERNATE_OBJECT_DIRECTORIES"})
    env.erase(name);
  env["GIT_TERMINAL_PROMPT"] = "0";
}

os::Result Git::run(const Strings& arguments, double timeout) const {
  return os::run({concat(argv, arguments), env, cwd, {}, {}, timeout > 0 ? timeout : usual_timeout});
}

std::string Git::must(const Strings& arguments, double timeout) const {
  const os::Result result = run(arguments, timeout);
  if (result.timed_out) throw TimedOut(fmt::format("no answer for {} s", timeout > 0 ? timeout : usual_timeout));
  if (!result.ok()) throw Error::failure("git {} failed: {}", arguments[0], trim(result.err));
  return result.out;
}

fs::path fetch_git(const Request& request) {
  const Url url(request.url);
  const GitSource source = parse_git_source(url);
  const os::TempDir tree(request.folder);
  Checkout checkout(tree.path(), request, url.is_local());
  checkout.check_out(source);
  const bool submodules = url.option("submodules").value_or("0") != "0";
  if (submodules) checkout.add_submodules();
  checkout.add_large_files(submodules);
  for (const char* name : {".git", ".gitattributes", ".gitignore"}) os::remove_tree(tree / name);
  if (const auto filter = url.option("filter")) keep_only(tree.path(), *filter);
  pack(tree.path(), source.top_folder, request.folder / request.name);
  return request.folder / request.name;
}

}  // namespace bld::fetch
