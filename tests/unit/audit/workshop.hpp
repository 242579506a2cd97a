#pragma once

#include "audit/calls.hpp"
#include "platform/shim.hpp"
#include "support/testing.hpp"

namespace bld::audit {

// A build in small: scripts run behind the shim in `build`, and install into $OUT.
class Workshop {
 public:
  explicit Workshop(const std::string& level, bool sandboxed = false) {
    request.program = BLD_BINARY_DIR "/libexec/bld-shim";
    request.folder = top / "shim";
    request.seen_folder = sandboxed ? "/bld-shim-folder" : request.folder;
    seen_build = sandboxed ? "/build" : build;
    request.level = level;
    request.sandboxed = sandboxed;
    for (const std::string& folder : split(sandbox::kHostPath, ':')) request.program_dirs.emplace_back(folder, folder);
    fs::create_directories(build);
    fs::create_directories(out);
  }

  void write(const std::string& name, const std::string& text) const { os::write_file(build / name, text); }

  // With stderr in stdout.
  os::Result run(const std::string& script, bool with_shim = true) const {
    using Kind = sandbox::Mount::Kind;
    const platform::Shim shim = platform::prepare_shim(request);
    sandbox::Box box{.enabled = request.sandboxed, .mounts = mounts, .cwd = seen_build};
    box.mounts.push_back({Kind::kWritable, build, seen_build});
    box.mounts.push_back({Kind::kWritable, out, out});
    box.mounts.push_back({Kind::kWritable, request.folder, request.seen_folder});
    Strings path;
    if (with_shim) {
      append(box.mounts, shim.mounts);
      box.env.insert(shim.env.begin(), shim.env.end());
      path.push_back(shim.bin);
    }
    for (const auto& folder : request.program_dirs) path.push_back(folder.second);
    box.env["PATH"] = join(path, ":");
    box.env["OUT"] = out;
    return os::run(sandbox::wrap(box, {"/bin/bash", "-ec", "exec 2>&1\n" + script}));
  }

  std::vector<Call> calls() const { return read_calls(request.folder); }

  const os::TempDir top;
  const fs::path build = top / "build";
  const fs::path out = top / "out";
  fs::path seen_build;
  platform::ShimRequest request;
  std::vector<sandbox::Mount> mounts;
};

inline bool has_host_program(const std::string& name) {
  return os::find_program(name, std::string(sandbox::kHostPath)).has_value();
}

inline bool has_sandbox() { return error_of(sandbox::require_available) == "(no error)"; }

}  // namespace bld::audit
