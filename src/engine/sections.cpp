#include "engine/sections.hpp"

#include <fmt/format.h>

#include <csignal>

#include "base/secrets.hpp"
#include "engine/idle_edits.hpp"
#include "engine/out_of_memory.hpp"
#include "sandbox/watch.hpp"

namespace bld::engine {
namespace {

constexpr const char* kSeenJobserver = "/bld-work/jobs";
constexpr const char* kSeenMeter = "/bld-work/meter";
constexpr std::uintmax_t kLogLimit = std::uintmax_t{1} << 30U;
// Only in a redirection does BASH_COMMAND still name the command before.
constexpr const char* kSectionEnd = R"({ bld_end "$?"; } 9>&2 2>/dev/null <<<"$BASH_COMMAND")";

// The trace of a section shows the passwords in its commands. Others may read the log only while it has none.
class LogGuard {
 public:
  explicit LogGuard(const fs::path& log) : log_(log) {
    if (knows_secrets()) fs::permissions(log_, fs::perms{0600});
  }
  LogGuard(const LogGuard&) = delete;
  LogGuard& operator=(const LogGuard&) = delete;
  ~LogGuard() {
    try {
      if (knows_secrets()) os::write_file(log_, without_secrets(os::MappedFile(log_).bytes()));
    } catch (const std::exception&) {
      // The disk is full, and the log stays private.
    }
  }

 private:
  const fs::path& log_;
};

// The build could have put anything there.
std::string take_record(const fs::path& file) {
  if (!fs::is_regular_file(fs::symlink_status(file))) return "";
  std::string text = os::read_file(file);
  fs::remove(file);
  return text;
}

}  // namespace

os::Result Sections::run_watched(const std::string& name, const sandbox::Box& box, const Strings& argv) {
  const fs::path& specs = workspace_.paths().specs;
  const bool post = name == "post";
  std::optional<sandbox::Watch> watch;
  const bool all = post || observes_;
  if (all || !specs.empty()) watch.emplace(job_.settings.libexec / "bld-shim", all ? "/" : specs);
  os::Command command = watch ? watch->wrap(box, argv) : sandbox::wrap(box, argv);
  command.log = workspace_.log();
  command.timeout_seconds = job_.settings.timeout_seconds;
  const LogGuard guard(workspace_.log());
  os::Result result = os::run(command);

  const std::string alias_end = "/" + workspace_.stage().padding() + "/";
  for (const os::Access& access : watch ? watch->take() : std::vector<os::Access>()) {
    if (observes_) observed_.push_back(access);
    const bool unknown = access.kind == os::Access::Kind::kUnknown;
    if (!specs.empty() && (unknown || os::is_within(access.path, specs))) accesses_.push_back(access);
    const size_t at = access.path.find(alias_end);
    if (!post || !access.writes() || at == std::string::npos) continue;
    bool& only = only_appended_.try_emplace(access.path.substr(at + alias_end.size()), true).first->second;
    only = only && access.kind == os::Access::Kind::kAppend;
  }
  return result;
}

Outcome Sections::execute(const std::string& name, const std::string& text, sandbox::Box box, const Strings& prefix) {
  const BuildSettings& settings = job_.settings;
  const fs::path& log = workspace_.log();
  const fs::path files = workspace_.folder() / "files";
  box.mounts.push_back({sandbox::Mount::Kind::kWritable, machine_.slots.fifo(), kSeenJobserver});
  box.mounts.push_back({sandbox::Mount::Kind::kReadOnly, settings.libexec / "bld-meter", kSeenMeter});
  const fs::path meter = box.enabled ? kSeenMeter : settings.libexec / "bld-meter";
  box.env["BLD_JOBSERVER"] = box.enabled ? kSeenJobserver : machine_.slots.fifo().string();
  box.env["BLD_JOB_SHARE"] = std::to_string(slots_.share);
  const auto edits = recipe_.edit_lines.find(name);
  if (edits != recipe_.edit_lines.end()) {
    box.env["BLD_EDITS"] = workspace_.seen_files() / ("edits-" + name);
    box.env["BLD_BUILD_FOLDER"] = workspace_.paths().build;
  }
  const std::string script = "set -e\n" + text;
  os::write_file(workspace_.folder() / "scripts" / (name + ".sh"), script);
  os::append_file(log, fmt::format("bld: %{}\n", name));
  const auto log_start = fs::file_size(log);

  Strings argv{meter, workspace_.seen_files() / "peak", std::to_string(kLogLimit)};
  append(argv, prefix);
  append(argv, {"/bin/bash", workspace_.seen_scripts() / (name + ".sh")});
  const os::Result result = run_watched(name, box, argv);
  if (edits != recipe_.edit_lines.end()) {
    for (const auto& place : idle_edits(take_record(files / ("edits-" + name)), script, edits->second)) {
      has_warned_ = true;
      phases_.note(place + ": this edit in place changed no file; the sources may no longer hold its pattern", true);
    }
  }
  if (result.timed_out) {
    throw Error::failure(
        fmt::format("%{} was ended after {}, its time limit", name, format_seconds(settings.timeout_seconds)))
        .hint("if it does not hang, raise --time-limit, or 'time_limit' in build.yaml");
  }
  if (fs::file_size(log) > kLogLimit) {
    throw Error::failure(fmt::format("%{} was ended: its log has grown past 1 GiB", name))
        .hint("look for a loop at the log's end, or send the noisy command's output to a file");
  }
  if (!result.ok()) {
    const Error error = Error::failure(fmt::format("%{} ended with status {}", name, result.status));
    const bool killed = result.status == 128 + SIGKILL || shows_lack_of_memory(log, log_start);
    if (!killed || name == "check" || name == "results") throw Error(error);
    if (slots_.most == 1) throw error.hint("a program was killed or ran out of memory, with only one job running");
    return {Outcome::kOutOfMemory};
  }

  memory_[name] = std::strtoull(take_record(files / "peak").c_str(), nullptr, 10);

  return {};
}

Outcome Sections::run(const std::string& name, const std::string& script, const std::string& epilogue) {
  const std::string start = workspace_.opening("env.sh", name == "build" || name == "install");
  return execute(name, fmt::format("{}bld_begin {}; set -x\n{}\n\n{}\n{}", start, name, script, kSectionEnd, epilogue),
                 workspace_.box(true));
}

Outcome Sections::run_observed(const std::string& name, const std::string& script) {
  observed_.clear();
  observes_ = true;
  const Outcome outcome = run(name, script);
  observes_ = false;
  return outcome;
}

Outcome Sections::run_results(const Manifest& own, const std::string& script, const Strings& prefix) {
  workspace_.load_own_tree(own);
  return execute("results", workspace_.opening("check-env.sh", false) + script, workspace_.box(false), prefix);
}

Outcome Sections::run_check(const Manifest& own, const Strings& prefix) {
  workspace_.load_own_tree(own);
  const std::string start = workspace_.opening("check-env.sh", true);
  return execute("check", start + "bld_begin check; set -x\n" + recipe_.check + "\n", workspace_.box(false), prefix);
}

std::string Sections::encoded_accesses() const {
  std::string bytes;
  for (const os::Access& access : accesses_) bytes += os::encode(access);
  return bytes;
}

void Sections::restore(std::string_view accesses, const Strings& appended) {
  accesses_ = os::decode_accesses(accesses);
  only_appended_.clear();
  for (const auto& path : appended) only_appended_[path] = true;
}

Strings Sections::appended_files() const {
  Strings files;
  for (const auto& [path, only] : only_appended_) {
    if (only) files.push_back(path);
  }
  return files;
}

}  // namespace bld::engine
