// bld-shim stands in for a compiler. It edits the call, records it, and then becomes the compiler, so that
// messages, exit statuses and signals are the compiler's own.

#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "shim/call.hpp"
#include "shim/response_file.hpp"

namespace bld::shim {
namespace {

// Set for all that a compiler starts: nvcc's gcc, the gcc of an LTO link, the compiler below ccache.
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

void record(const Settings& settings, const std::string& name, const std::string& folder, const Call& call) {
  using shim_format::Field;
  using shim_format::put;
  // The NUL ends a field that a killed writer may have left open.
  std::string bytes(1, '\0');
  const auto put_all = [&](Field field, const Words& words) {
    for (const std::string& word : words) put(bytes, field, word);
  };
  put(bytes, Field::kBegin, shim_format::kVersion);
  put(bytes, Field::kCompiler, base_name(name));
  put(bytes, Field::kFolder, folder);
  put(bytes, Field::kMode, std::string(1, static_cast<char>(call.mode)));
  put_all(Field::kArgument, call.added);
  put_all(Field::kArgument, call.arguments);
  put_all(Field::kOption, call.options);
  put_all(Field::kSource, call.sources);
  put_all(Field::kInput, call.inputs);
  put_all(Field::kDropped, call.dropped);
  put(bytes, Field::kOutput, call.output);
  put(bytes, Field::kEnd, "");
  append_to_file(settings.folder + "/" + std::string(shim_format::kLogFile), bytes);
}

// The edited arguments. Response files are left alone unless something was dropped.
Words edited_arguments(const Settings& settings, const Words& given, const Call& call) {
  Words result = call.added;
  const Words& rest = call.dropped.empty() ? given : call.arguments;
  result.insert(result.end(), rest.begin(), rest.end());
  if (call.dropped.empty()) return result;

  const std::string text = response_text(result);
  if (text.size() < kLongestCommand) return result;
  const std::string file =
      settings.folder + "/arguments-" + std::to_string(::getpid()) + "-" + std::to_string(std::time(nullptr));
  ::unlink(file.c_str());
  if (!append_to_file(file, text)) return result;
  return settings.family == Family::kNvcc ? Words{"--options-file", file} : Words{"@" + file};
}

// Probes of configure scripts are too small to gain, and ccache would run the failing ones twice.
bool is_worth_caching(const Settings& settings, const std::string& folder, const Call& call) {
  if (settings.ccache.empty() || settings.family == Family::kFortran) return false;
  if (call.mode != Mode::kCompile || call.sources.size() != 1 || call.sources[0] == "-") return false;
  // What "native" means is not in ccache's key.
  if (std::any_of(call.options.begin(), call.options.end(), [](auto& option) { return option.ends_with("=native"); })) {
    return false;
  }
  for (const char* scratch : {"/CMakeTmp", "/CMakeScratch", "/meson-private"}) {
    if (folder.find(scratch) != std::string::npos) return false;
  }
  return !base_name(call.sources[0]).starts_with("conftest.");
}

[[noreturn]] void become_ccache(const Settings& settings, const Words& arguments) {
  ::unsetenv("CCACHE_DISABLE");
  for (const std::string& variable : settings.ccache_variables) {
    const size_t equals = variable.find('=');
    ::setenv(variable.substr(0, equals).c_str(), variable.c_str() + equals + 1, 1);
  }
  const char* type = settings.family == Family::kNvcc ? "nvcc" : settings.family == Family::kClang ? "clang" : "gcc";
  ::setenv("CCACHE_COMPILERTYPE", type, 1);
  // ccache would otherwise go by the size and time of the shim's file.
  ::setenv("CCACHE_COMPILERCHECK", ("string:" + settings.compiler_stamp).c_str(), 1);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the kernel hands over the path that we were started by
  const auto* started_as = reinterpret_cast<const char*>(::getauxval(AT_EXECFN));
  Words argv{settings.ccache, settings.mounted ? started_as : settings.real};
  argv.insert(argv.end(), arguments.begin(), arguments.end());
  become(settings.ccache, argv);
}

// gcc and nvcc find their parts from argv[0], so it must lead to their usual place. clang asks the kernel, and would
// learn of the second mount that we start it from, unless told to trust argv[0] too.
[[noreturn]] void become_compiler(const Settings& settings, const std::string& name, const Words& arguments) {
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

int run(const std::string& name, const Words& given) {
  std::array<char, PATH_MAX> self{};
  const bool known = ::readlink("/proc/self/exe", self.data(), self.size() - 1) > 0;
  const auto settings = known ? load_settings(self.data()) : std::nullopt;
  if (!settings) {
    std::fprintf(stderr, "bld-shim: '%s' stands in for a compiler, and works only in the build that bld made it for\n",
                 name.c_str());
    return 127;
  }
  leave_path(*settings);
  if (std::getenv(kInside) != nullptr) become_compiler(*settings, name, given);
  ::setenv(kInside, "1", 1);

  const Call call = read_call(open_response_files(given, settings->family), *settings);
  const std::string folder = working_folder();
  record(*settings, name, folder, call);
  const Words arguments = edited_arguments(*settings, given, call);
  if (is_worth_caching(*settings, folder, call)) become_ccache(*settings, arguments);
  become_compiler(*settings, name, arguments);
}

}  // namespace
}  // namespace bld::shim

int main(int argc, char** argv) { return argc < 1 ? 127 : bld::shim::run(argv[0], {argv + 1, argv + argc}); }
