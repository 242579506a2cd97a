// bld-shim stands in for a compiler. It edits the call, runs the compiler or replays it from the compile cache, and
// records the call and the files that it used. Messages, exit statuses and signals stay the compiler's own.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <unordered_set>

#include "programs/shim/build_id.hpp"
#include "programs/shim/call.hpp"
#include "programs/shim/compile_cache.hpp"
#include "programs/shim/illegal.hpp"
#include "programs/shim/records.hpp"
#include "programs/shim/response_file.hpp"
#include "trace/tracer.hpp"

namespace bld::shim {
namespace {

// Set for all that a compiler starts: nvcc's gcc, the gcc of an LTO link, the assembler and the linker.
constexpr const char* kInside = "BLD_SHIM_INSIDE";
// Longer command lines go into a response file again.
constexpr size_t kLongestCommand = 100'000;

[[noreturn]] void become(const std::string& program, Words argv) {
  std::vector<char*> pointers;
  for (std::string& word : argv) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  ::execv(program.c_str(), pointers.data());
  std::fprintf(stderr, "bld-shim: cannot start %s: %s\n", program.c_str(), std::strerror(errno));
  std::_Exit(127);
}

std::string working_folder() {
  std::array<char, PATH_MAX> buffer;
  return ::getcwd(buffer.data(), buffer.size()) != nullptr ? buffer.data() : "/";
}

// The dependencies' text files, and so their CMake configs and -config scripts, have the plain root, and those of a
// restamped one its earlier prefix.
bool rename_paths(const Settings& settings, Words& arguments) {
  bool changed = false;
  for (std::string& word : arguments) {
    for (const auto& [from, to] : settings.renames) {
      for (size_t at = 0; (at = word.find(from, at)) != std::string::npos; at += to.size()) {
        word.replace(at, from.size(), to);
        changed = true;
      }
    }
  }
  return changed;
}

// The edited arguments. Response files are left alone unless something in the call has `changed`.
Words edited_arguments(const Settings& settings, const Words& given, const Call& call, bool changed) {
  Words result = call.added;
  const Words& rest = changed ? call.arguments : given;
  result.insert(result.end(), rest.begin(), rest.end());
  result.insert(result.end(), call.appended.begin(), call.appended.end());
  if (!changed) return result;

  const std::string text = response_text(result);
  if (text.size() < kLongestCommand) return result;
  const std::string file =
      settings.folder + "/arguments-" + std::to_string(::getpid()) + "-" + std::to_string(std::time(nullptr));
  if (!write_bytes(create_file(file).get(), text)) return result;
  return settings.family == Family::kNvcc ? Words{"--options-file", file} : Words{"@" + file};
}

// gcc and nvcc find their parts from argv[0], so it must lead to their usual place. clang asks the kernel, and would
// learn of the second mount that we start it from, unless told to trust argv[0] too.
[[noreturn]] void become_compiler(const Settings& settings, const Words& arguments) {
  const std::string& name = settings.name;
  Words argv{name};
  if (!settings.mounted) {
    if (name != base_name(settings.real)) argv[0] = settings.real;
  } else if (settings.family == Family::kClang && (arguments.empty() || !arguments[0].starts_with("-cc1"))) {
    argv = {folder_name(settings.stand_in) + "/" + std::string(base_name(name)), "-no-canonical-prefixes"};
    if (::access(argv[0].c_str(), X_OK) != 0) {
      argv[0] = settings.stand_in;
      if (base_name(name).find("++") != std::string::npos) argv.emplace_back("--driver-mode=g++");
    }
  }
  argv.insert(argv.end(), arguments.begin(), arguments.end());
  become(settings.real, argv);
}

// A compiler that looks for itself in PATH must not find us.
void leave_path(const Settings& settings) {
  const char* old = std::getenv("PATH");
  if (old == nullptr) return;
  const std::string entry = ":" + settings.folder + "/bin:";
  std::string path = ":" + std::string(old) + ":";
  for (size_t at = 0; (at = path.find(entry)) != std::string::npos;) path.erase(at, entry.size() - 1);
  ::setenv("PATH", path.size() < 2 ? "" : path.substr(1, path.size() - 2).c_str(), 1);
}

// Through the environment, since a flag would draw a warning from a call that reads no header.
void search_first(const std::string& headers) {
  const auto add = [](const char* name, const std::string& folder) {
    const char* const own = std::getenv(name);
    ::setenv(name, (own != nullptr && *own != '\0' ? own + (":" + folder) : folder).c_str(), 1);
  };
  for (const char* name : {"C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"}) add(name, headers);
  // A link also gets -L. Meson asks the compiler for its folders, and looks for a static library itself.
  add("LIBRARY_PATH", folder_name(headers) + "/lib");
}

// The distribution's compiler must run on the distribution's libraries. With the stack's zlib in their place, each fix
// in that would make it another compiler. The linker searches this path too, and must go on finding the stack's. It
// does, since only the loader takes a semicolon for a separator.
void load_system_libraries_first(const Settings& settings) {
  const std::string& program = settings.mounted ? settings.stand_in : settings.real;
  const char* const given = std::getenv("LD_LIBRARY_PATH");
  if (given == nullptr || !program.starts_with("/usr/") || program.starts_with("/usr/local/")) return;
  std::string path = ":" + std::string(given);
  for (size_t at = 0, end = 0; at < path.size(); at = end) {
    end = std::min(path.find(':', at + 1), path.size());
    if (!MovingWords(settings.words).has_hash(std::string_view(path).substr(at, end - at))) continue;
    const std::string folder = "/lib/" + std::string(settings.machine().multiarch) + ";";
    path.insert(at, std::string(":/usr").append(folder).append(folder).append("/usr/lib64"));
    ::setenv("LD_LIBRARY_PATH", path.c_str() + 1, 1);
    return;
  }
}

// See shim_format::kTraceOption.
[[noreturn]] void trace_program(const Words& words) {
  ::fcntl(shim_format::kTraceDescriptor, F_SETFD, FD_CLOEXEC);
  const Words rules(words.begin() + 1, std::ranges::find(words, "--"));
  const Words argv(words.begin() + std::min(std::ssize(rules) + 2, std::ssize(words) - 1), words.end());
  const bool is_section = std::ranges::count(rules, shim_format::kSectionRule) > 0;
  std::unordered_set<std::string> known;
  const auto see = [&](const os::Access& access) {
    const auto has_rule = [&](char sign) {
      return std::ranges::any_of(rules, [&](std::string_view rule) {
        return rule.starts_with(sign) && access.path.starts_with(rule.substr(1));
      });
    };
    using Kind = os::Access::Kind;
    const bool is_news = access.kind == Kind::kUnknown || access.kind == Kind::kTraces || access.kind == Kind::kIllegal;
    if (!is_news && (!has_rule('+') || has_rule('-'))) return;
    const std::string field = os::encode(access);
    if ((!is_section || known.insert(field).second) && !write_bytes(shim_format::kTraceDescriptor, field)) {
      std::fprintf(stderr, "bld-shim: cannot write the record of what was read: %s\n", std::strerror(errno));
      std::_Exit(127);
    }
  };
  using Subject = trace::Tracing::Subject;
  trace::Tracing tracing{is_section ? Subject::kSection : Subject::kCommands, see};
  IllegalWatch illegal;
  if (std::ranges::count(rules, shim_format::kIllegalRule) > 0) {
    tracing.step_in = [&](pid_t thread, int status) {
      const Words files = illegal.files_if_dead(thread, status);
      for (const std::string& file : files) see({os::Access::Kind::kIllegal, file});
      if (!files.empty()) std::_Exit(128 + SIGILL);
    };
  }
  trace::end_like(trace::run_traced([&] { become(argv[0], argv); }, tracing));
}

int run(const std::string& name, const Words& given) {
  if (given.size() > 2 && given[0] == shim_format::kTraceOption) trace_program(given);
  // An upgrade of bld may have replaced our file. The sandbox's mounts keep it, and the kernel then marks their paths.
  const std::string self = link_target("/proc/self/exe");
  auto settings = load_settings(self.ends_with(" (deleted)") ? self.substr(0, self.rfind(' ')) : self);
  if (!settings) {
    std::fprintf(stderr, "bld-shim: '%s' stands in for a compiler, and works only in the build that bld made it for\n",
                 name.c_str());
    return 127;
  }
  // By this answer some configure scripts choose where to install.
  if (std::getenv("BLD_LIB64") != nullptr && std::ranges::count(given, "-print-multi-os-directory") > 0 &&
      std::ranges::count(given, "-m32") == 0)
    return std::puts("../lib64") < 0 ? 1 : 0;
  settings->name = name;
  leave_path(*settings);
  if (std::getenv(kInside) != nullptr) become_compiler(*settings, given);
  ::setenv(kInside, "1", 1);
  if (!settings->headers.empty()) search_first(settings->headers);
  load_system_libraries_first(*settings);

  Words opened = open_response_files(given, settings->family);
  const bool renamed = rename_paths(*settings, opened);
  Call call = read_call(opened, *settings);
  const std::string folder = working_folder();
  if (!call.sources.empty() &&
      std::ranges::count(settings->tools, shim_format::call_name(folder, call.sources[0], call.output)) > 0) {
    settings->level_flags = settings->tool_flags;
    call = read_call(opened, *settings);
  }
  const Words arguments = edited_arguments(*settings, given, call, renamed || !call.dropped.empty());
  const auto start = [&](const Words& words) { become_compiler(*settings, words); };
  CompileCache::Outcome outcome;
  const bool cached = CompileCache::is_for(*settings, call);
  const Words scratch = scratch_words({folder, call.output, call.sources.empty() ? "" : call.sources[0]});
  if (cached) {
    outcome = CompileCache(*settings, folder, call, scratch, start).run(arguments);
  } else {
    outcome.status = run_compiler([&] { start(arguments); }, outcome.accesses);
  }
  if (outcome.status == 0) settle_build_id(*settings, call);
  const bool is_test = call.is_configure_test() || !scratch.empty();
  const bool is_compile = call.mode == Mode::kCompile && !is_test;
  if (is_test) settings->records_sources = false;
  const std::string verdict = cached ? std::string(is_compile ? "" : "other ") + (outcome.hit ? "hit" : "miss") : "";
  if (!record_call(*settings, folder, call, verdict, outcome.accesses) ||
      !record_accesses(*settings, call, outcome.accesses)) {
    std::fprintf(stderr, "bld-shim: cannot write the record of this call: %s\n", std::strerror(errno));
    remove_file(settings->folder + "/" + std::string(shim_format::kWholeMark));
    return 1;
  }
  trace::end_like(outcome.status);
}

}  // namespace
}  // namespace bld::shim

int main(int argc, char** argv) { return argc < 1 ? 127 : bld::shim::run(argv[0], {argv + 1, argv + argc}); }
