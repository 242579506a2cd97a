#include "builder/sections.hpp"

#include <fmt/format.h>
#include <sys/socket.h>

#include <array>
#include <csignal>

#include "base/secrets.hpp"
#include "fetch/guard.hpp"
#include "isa/cpu.hpp"
#include "trace/watch.hpp"

namespace bld::builder {
namespace {

constexpr const char* kSeenJobserver = "/bld-work/jobs";
constexpr const char* kSeenMeter = "/bld-work/meter";
constexpr std::uintmax_t kLogLimit = std::uintmax_t{1} << 30U;
// With a trap on ERR, BASH_COMMAND names subshells too.
constexpr const char* kSectionStart = "trap '#' ERR";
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
    // If the disk is full, the log stays private.
    if (knows_secrets()) if_possible([&] { os::write_file(log_, without_secrets(os::MappedFile(log_).bytes())); });
  }

 private:
  const fs::path& log_;
};

// The build could have put anything there.
std::string take_record(const fs::path& file) {
  if (!os::is_real_file(file)) return "";
  std::string text = os::read_file(file);
  fs::remove(file);
  return text;
}

void note_appends(const Build& build, const std::vector<os::Access>& accesses, Attempt& attempt) {
  const std::string alias_end = "/" + build.stage.padding() + "/";
  for (const os::Access& access : accesses) {
    const size_t at = access.path.find(alias_end);
    if (!access.writes() || at == std::string::npos) continue;
    bool& only = attempt.only_appended.try_emplace(access.path.substr(at + alias_end.size()), true).first->second;
    only = only && access.kind == os::Access::Kind::kAppend;
  }
}

// By what compilers, linkers and make print after that offset. The kernel's own log is closed to ordinary users.
bool shows_lack_of_memory(const fs::path& log, std::uintmax_t offset) {
  constexpr std::array kSigns{
      "Killed signal terminated program",   // gcc
      "internal compiler error: Killed",    // older gcc
      "unable to execute command: Killed",  // clang
      "terminated with signal 9",           // collect2
      "died due to signal 9",               // a compiler for GPUs
      "] Killed",                           // make
      "] Error 137",                        // make, through a shell
      "FAILED: [code=137]",                 // ninja 1.13
      "virtual memory exhausted",
      "out of memory allocating",
      "LLVM ERROR: out of memory",
  };
  const os::MappedFile file(log);
  const std::string_view text = file.bytes().substr(std::min<size_t>(offset, file.bytes().size()));
  return std::ranges::any_of(kSigns, [&](const char* sign) { return has_text(text, sign); });
}

Outcome judge(const Build& build, const Attempt& attempt, const std::string& name, const os::Result& result,
              std::uintmax_t log_start) {
  if (result.timed_out) {
    throw Error::failure("%{} was ended after {}, its time limit", name,
                         format_seconds(build.job.settings.timeout_seconds))
        .hint("if it does not hang, raise --time-limit, or 'time_limit' in build.yaml");
  }
  if (fs::file_size(build.log) > kLogLimit) {
    throw Error::failure("%{} was ended: its log has grown past 1 GiB", name)
        .hint("look for a loop at the log's end, or send the noisy command's output to a file");
  }
  // A script may have passed over that compiler's failure.
  if (!os::is_present(build.shim_folder() / shim_format::kWholeMark)) {
    throw Error::failure("the record of what %{} has read could not be written", name)
        .hint("the disk may have been full; make room, and build again");
  }
  if (result.ok()) return {};
  const Error error = Error::failure("%{} ended with status {}", name, result.status);
  const bool killed = result.status == 128 + SIGKILL || shows_lack_of_memory(build.log, log_start);
  if (!killed || name == "check" || name == "results") throw Error(error);
  if (attempt.most_slots == 1) throw error.hint("a program was killed or ran out of memory, with only one job running");
  return {Outcome::kOutOfMemory};
}

Outcome execute(const Build& build, Attempt& attempt, const std::string& name, const std::string& text,
                sandbox::Box box, const Strings& emulator = {}, bool is_recorded = true) {
  const BuildSettings& settings = build.job.settings;
  box.mounts.push_back({sandbox::Mount::Kind::kWritable, build.machine.slots.fifo(), kSeenJobserver});
  box.mounts.push_back({sandbox::Mount::Kind::kReadOnly, settings.libexec / "bld-meter", kSeenMeter});
  box.env["BLD_JOBSERVER"] = box.enabled ? kSeenJobserver : build.machine.slots.fifo().string();
  box.env["BLD_JOB_SHARE"] = std::to_string(attempt.slot_share);
  os::write_file(build.folder / "scripts" / (name + ".sh"), "set -e\n" + text);
  os::append_file(build.log, fmt::format("bld: %{}\n", name));
  const auto log_start = fs::file_size(build.log);

  // The meter goes first, since it ends the section when bld is gone.
  Strings meter{box.enabled ? kSeenMeter : settings.libexec / "bld-meter", build.seen_files / "peak",
                std::to_string(kLogLimit)};
  const Strings argv = concat(emulator, {"/bin/bash", build.seen_scripts / (name + ".sh")});
  trace::Watch watch = trace::Watch::of_section(settings.libexec / "bld-shim", own_places(build));
  const bool lacks_level = is_recorded && !isa::can_run(build.variant.level);
  if (lacks_level) watch.end_at_illegal_instruction();
  if (!is_recorded || attempt.unobserved.contains(name)) watch.turn_off();
  std::optional<fetch::Guard> proxy;
  os::Fd channel;
  if (build.recipe.network && !settings.network_builds && !settings.offline && box.enabled) {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      throw Error::system("cannot make a socket");
    channel = os::Fd(ends[0]);
    proxy.emplace(os::Fd(ends[1]));
    fetch::use_proxy(box.env, box.env["BLD_GUARD"] = fmt::format("http://127.0.0.1:{}", shim_format::kGuardPort));
    // Those are the sandbox's own, where a test may start a server.
    box.env["no_proxy"] = "localhost,127.0.0.1";
  }
  os::Command command = watch.wrap(box, argv, meter);
  if (channel) command.fds[shim_format::kGuardDescriptor] = channel.get();
  command.log = build.log;
  command.timeout_seconds = settings.timeout_seconds;
  const os::Result result = [&] {
    const LogGuard guard(build.log);
    return os::run(command);
  }();

  const std::vector<os::Access> accesses = is_recorded ? watch.take() : std::vector<os::Access>();
  attempt.died_in.clear();
  for (const os::Access& access : accesses) {
    if (access.kind == os::Access::Kind::kIllegal) attempt.died_in.push_back(access.path);
  }
  // Without the observer, only the shell tells of it.
  const bool is_blind = lacks_level && trace::has_kind(accesses, os::Access::Kind::kUnknown);
  if (!attempt.died_in.empty() ||
      (is_blind && (result.status == 128 + SIGILL ||
                    has_text(os::MappedFile(build.log).bytes().substr(log_start), "Illegal instruction")))) {
    os::append_file(build.log, fmt::format("bld: a program has died of an illegal instruction in %{}\n", name));
    return {Outcome::kIllegalInstruction};
  }
  append(attempt.accesses, accesses);
  if (name == "post") note_appends(build, accesses, attempt);
  if (trace::has_kind(accesses, os::Access::Kind::kTraces)) {
    attempt.unobserved.insert(name);
    os::append_file(build.log,
                    fmt::format("bld: a program wants ptrace or io_uring, so %{} will run unobserved\n", name));
    return {Outcome::kWantsPtrace};
  }
  attempt.memory[name] = std::strtoull(take_record(build.folder / "files/peak").c_str(), nullptr, 10);
  return judge(build, attempt, name, result, log_start);
}

}  // namespace

Outcome run_section(const Build& build, Attempt& attempt, const std::string& name, const std::string& script,
                    const std::string& epilogue) {
  const std::string start = build.opening("env.sh", name == "build" || name == "install");
  return execute(build, attempt, name,
                 fmt::format("{}{}; set -x\n{}\n\n{}\n{}", start, kSectionStart, script, kSectionEnd, epilogue),
                 build.box(true, attempt.detours.mounts(build)));
}

Outcome run_on_package(const Build& build, Attempt& attempt, const std::string& name, const std::string& script,
                       const TestRun& run) {
  load_own_tree(build, run.own, run.level);
  const bool is_recorded = run.emulator.empty() && run.level == build.variant.level;
  // An emulated compiler cannot be traced, and would spoil the record by saying so.
  const fs::path record = build.shim_folder() / shim_format::kAccessFile;
  const std::optional<std::string> recorded = is_recorded ? std::nullopt : std::optional(take_record(record));
  const auto restore = [&] { recorded ? os::write_file(record, *recorded) : void(); };
  try {
    const Outcome outcome = execute(build, attempt, name, build.opening("check-env.sh", name == "check") + script,
                                    build.test_box(), run.emulator, is_recorded);
    return restore(), outcome;
  } catch (const Error&) {
    restore();
    throw;
  }
}

std::string check_script(const Recipe& recipe) { return "set -o pipefail -x\n" + recipe.check + "\n"; }

}  // namespace bld::builder
