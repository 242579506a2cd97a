#include "platform/shim.hpp"

#include <fmt/format.h>

#include <set>

#include "base/error.hpp"
#include "isa/level.hpp"

namespace bld::platform {
namespace {

using sandbox::Mount;
using shim_format::Setting;

// In the sandbox the shim is mounted over each compiler's file, and starts the compiler from a second mount of the
// tree around it. PATH then needs no entry of ours, so no build system can record one.
class ShimMaker {
 public:
  explicit ShimMaker(const ShimRequest& request) : request_(request) {
    trees_.emplace_back(request.system.on_disk("/usr"), "/usr");
    for (const auto& [host, seen] : request.program_dirs) {
      std::error_code error;
      const fs::path tree = fs::canonical(host, error).parent_path();
      if (!error && request.system.seen(tree) != "/") trees_.emplace_back(tree, os::absolute_path(seen).parent_path());
    }
  }

  Shim make() {
    clear_folder();
    put(Setting::kVersion, shim_format::kVersion);
    put(Setting::kFolder, request_.seen_folder.string());
    put(Setting::kLevel, request_.level);
    for (const std::string& flag : words(march_flags_in(request_.flags, request_.level)))
      put(Setting::kLevelFlag, flag);
    for (const std::string& glob : request_.drop_flags) put(Setting::kDrop, glob);

    put(Setting::kHeaders, request_.first_headers.string());
    if (!request_.first_libraries.empty()) put(Setting::kAddedLinkFlag, "-L" + request_.first_libraries.string());
    for (const std::string& word : request_.moving_words) put(Setting::kWord, word);
    for (const std::string& word : request_.earlier_words) put(Setting::kEarlierWord, word);
    for (const std::string& start : request_.ignored) put(Setting::kIgnored, start);
    for (const std::string& start : request_.recorded) put(Setting::kRecorded, start);
    for (const auto& [from, to] : request_.renames) {
      put(Setting::kOldName, from);
      put(Setting::kNewName, to);
    }
    shim_.compilers = find_compilers(request_.program_dirs, request_.system);
    std::set<fs::path> names;
    for (const Compiler& compiler : shim_.compilers) {
      const bool first = names.insert(compiler.seen.filename()).second;
      if (!(request_.sandboxed && mount_over(compiler)) && first) put_in_path(compiler);
    }
    if (request_.sandboxed)
      shim_.mounts.push_back({Mount::Kind::kLink, request_.seen_folder, shim_format::kSandboxLink});
    for (const fs::path& cache : request_.caches) add_cache(cache);
    os::write_file(request_.folder / shim_format::kSettingsFile, settings_);

    shim_.bin = request_.seen_folder / "bin";
    // Build systems put ccache before the compiler of their own accord. It would hide calls, and not see our edits.
    shim_.env["CCACHE_DISABLE"] = "1";
    return shim_;
  }

 private:
  void put(Setting tag, std::string_view value) { shim_format::put(settings_, tag, value); }

  void clear_folder() const {
    if (!fs::is_regular_file(request_.program)) {
      throw Error::failure(fmt::format("the compiler shim {} is missing", request_.program.string()))
          .hint("build or install all of bld, not only its main program");
    }
    os::remove_tree(request_.folder / "bin");
    os::remove_tree(request_.folder / shim_format::kLogFile);
    os::remove_tree(request_.folder / shim_format::kAccessFile);
    fs::create_directories(request_.folder / "bin");
    os::write_file(request_.folder / shim_format::kWholeMark, "");
  }

  void add_stand_in(const fs::path& path, const Compiler& compiler, const fs::path& real) {
    put(Setting::kStandIn, path.string());
    put(Setting::kFamily, std::string(1, static_cast<char>(compiler.family)));
    put(Setting::kReal, real.string());
  }

  // Hard links, because the shim learns its name from /proc/self/exe.
  void put_in_path(const Compiler& compiler) {
    const fs::path name = "bin" / compiler.seen.filename();
    os::link_or_copy(first_copy_.empty() ? request_.program : first_copy_, request_.folder / name);
    first_copy_ = request_.folder / name;
    add_stand_in(request_.seen_folder / name, compiler, compiler.seen);
  }

  // False if we cannot tell where the build sees the compiler's file.
  bool mount_over(const Compiler& compiler) {
    const auto tree =
        std::ranges::find_if(trees_, [&](const auto& pair) { return os::is_within(compiler.file, pair.first); });
    if (compiler.file.empty() || tree == trees_.end()) return false;
    if (!covered_.insert(compiler.file).second) return true;

    const fs::path second = fs::path("real") / std::to_string(tree - trees_.begin());
    if (covered_.insert(tree->first).second) {
      fs::create_directories(request_.folder / second);
      shim_.mounts.push_back({Mount::Kind::kReadOnly, tree->first, request_.seen_folder / second});
      shim_.second_mounts[request_.seen_folder / second] = request_.system.seen(tree->first);
    }
    const fs::path relative = compiler.file.lexically_relative(tree->first);
    shim_.mounts.push_back({Mount::Kind::kReadOnly, request_.program, tree->second / relative});
    add_stand_in(tree->second / relative, compiler, request_.seen_folder / second / relative);
    return true;
  }

  void add_cache(const fs::path& cache) {
    const bool first = &cache == request_.caches.data();
    const fs::path name = first ? "cache" : "shared-cache";
    put(Setting::kCache, (request_.sandboxed ? request_.seen_folder / name : cache).string());
    if (!request_.sandboxed) return;
    fs::create_directories(request_.folder / name);
    shim_.mounts.push_back(
        {first ? Mount::Kind::kWritable : Mount::Kind::kReadOnly, cache, request_.seen_folder / name});
  }

  const ShimRequest& request_;
  std::vector<std::pair<fs::path, fs::path>> trees_;  // {on the host, as the build sees it}
  std::set<fs::path> covered_;
  fs::path first_copy_;
  std::string settings_;
  Shim shim_;
};

}  // namespace

Shim prepare_shim(const ShimRequest& request) { return ShimMaker(request).make(); }

}  // namespace bld::platform
