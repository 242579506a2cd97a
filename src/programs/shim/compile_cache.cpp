#include "programs/shim/compile_cache.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <unordered_set>

#include "os/fd.hpp"
#include "programs/shim/records.hpp"
#include "programs/shim/trace.hpp"

namespace bld::shim {
namespace {

constexpr std::string_view kCacheFormat = "2";
constexpr std::string_view kElfMagic = "\177ELF";
constexpr size_t kMostEntriesForKey = 8;
// A larger file is known by its stamp, as the host's are: it is a program or a precompiled header.
constexpr off_t kLargestHashed = off_t{4} << 20U;
// What make, the shells and bld note for themselves. It changes with the number of jobs or the level's turn.
constexpr std::array<std::string_view, 13> kBookkeeping{
    "MAKEFLAGS",     "MFLAGS",        "MAKELEVEL", "MAKEOVERRIDES",    "SHLVL",    "OLDPWD", "_", "BLD_JOBS",
    "BLD_JOBSERVER", "BLD_JOB_SHARE", "BLD_EDITS", "BLD_BUILD_FOLDER", "BLD_LIB64"};

bool has(std::string_view text, std::string_view part) {
  return ::memmem(text.data(), text.size(), part.data(), part.size()) != nullptr;
}

// The one thing that a compiler learns from no file.
bool names_clock(std::string_view text) {
  return has(text, "__TIME__") || has(text, "__DATE__") || has(text, "__TIMESTAMP__");
}

// What a child prints on one descriptor.
class Capture {
 public:
  void take_over(int number) const { ::dup2(fd_.get(), number); }
  std::string text() const { return read_regular_file("/proc/self/fd/" + std::to_string(fd_.get())).value_or(""); }

 private:
  os::Fd fd_{::memfd_create("output", MFD_CLOEXEC)};
};

void print_again(const std::string& out, const std::string& err) {
  write_bytes(STDOUT_FILENO, out);
  write_bytes(STDERR_FILENO, err);
}

// The kernel's and the loader's own files, which say nothing of the code.
bool is_beside_the_point(const Access& access) {
  const std::string& path = access.path;
  // nvcc lists that folder to clear up after itself.
  const char* const scratch = std::getenv("TMPDIR");
  if (access.kind == Access::Kind::kList && path == (scratch != nullptr ? scratch : "/tmp")) return true;
  for (const char* own : {"/dev/null", "/dev/urandom", "/dev/tty", "/etc/ld.so.cache"}) {
    if (path == own) return true;
  }
  return (path.starts_with("/proc/") && !has(path, "/fd/")) || path.starts_with("/sys/");
}

}  // namespace

bool CompileCache::is_for(const Settings& settings, const std::string& folder, const Call& call) {
  // A Fortran compiler reads the module files that it is about to write.
  if (settings.caches.empty() || settings.family == Family::kFortran || settings.family == Family::kVendor)
    return false;
  if (call.sources.size() != 1 || call.sources[0] == "-") return false;
  if (call.mode != Mode::kCompile && (call.mode != Mode::kLink || !call.is_configure_test())) return false;
  // What "native" means is in no file.
  if (std::ranges::any_of(call.options, [](auto& option) { return option.ends_with("=native"); })) {
    return false;
  }
  // The tests of CMake and Meson have new names each time.
  return !has(folder, "/CMakeTmp") && !has(folder, "/CMakeScratch") && !has(folder, "/meson-private");
}

CompileCache::CompileCache(const Settings& settings, const std::string& folder, const Call& call, Become become)
    : settings_(settings), call_(call), become_(std::move(become)), words_(settings.words), key_(make_key(folder)) {}

std::string CompileCache::make_key(const std::string& folder) {
  Words parts{std::string(kCacheFormat), words_.mask(settings_.real), words_.mask(settings_.name), folder};
  parts.insert(parts.end(), call_.added.begin(), call_.added.end());
  std::string_view before;
  for (const std::string& word : call_.arguments) {
    const auto is = [&](std::string_view option) { return before == option || word.starts_with(option); };
    parts.push_back(is("-D")                     ? words_.mask(word, &defined_words_)
                    : is("-I") || is("-isystem") ? words_.mask(word)
                                                 : word);
    before = word;
    reads_clock_ = reads_clock_ || names_clock(word);
  }
  Words variables;
  for (char** next = environ; *next != nullptr; ++next) {
    const std::string_view variable = *next;
    if (std::ranges::count(kBookkeeping, variable.substr(0, variable.find('='))) > 0) continue;
    variables.push_back(words_.mask(variable));
  }
  std::ranges::sort(variables);
  parts.insert(parts.end(), variables.begin(), variables.end());
  // Only to keep the entries of a key few.
  parts.push_back(words_.mask(read_regular_file(call_.sources[0]).value_or("")));
  std::string text;
  for (const std::string& part : parts) text.append(part).push_back('\0');
  return quick_digest(text);
}

// Also brings the stamp up to date.
std::string CompileCache::state_of(Access& access, std::set<std::string>& seen) {
  const std::string kind(1, static_cast<char>(access.kind));
  if (access.kind == Access::Kind::kLink) {
    access.stamp = Access::kSpecial;
    return kind + words_.mask(link_target(access.path));
  }
  struct stat status {};
  access.stamp = ::stat(access.path.c_str(), &status) == 0 ? os::stamp_of(status) : Access::kAbsent;
  if (access.kind == Access::Kind::kList) {
    std::string names;
    for (const std::string& name : names_in(access.path)) names += name + "/";
    return kind + quick_digest(words_.mask(names));
  }
  if (!access.found_file()) return kind + access.stamp;
  if (access.kind == Access::Kind::kProbe) return kind + "file";
  const bool of_host = access.path.starts_with("/usr/") || access.path.starts_with(settings_.folder + "/real/");
  if (of_host || status.st_size > kLargestHashed) return kind + access.stamp;
  const std::string bytes = read_regular_file(access.path).value_or("");
  reads_clock_ = reads_clock_ || (!bytes.starts_with(kElfMagic) && names_clock(bytes));
  return kind + quick_digest(words_.mask(bytes, &seen));
}

// Empty if the preprocessor cannot tell.
std::string CompileCache::preprocess() const {
  // nvcc preprocesses once for each architecture, and shows one. clang puts digests of files into debug information.
  if (settings_.family == Family::kNvcc) return "";
  Words arguments = call_.added;
  for (auto word = call_.arguments.begin(); word < call_.arguments.end(); ++word) {
    if (settings_.family == Family::kClang && word->starts_with("-g")) return "";
    if (word->starts_with("-Wp,-M") || word->starts_with("--output")) return "";
    if (*word == "-o" || *word == "-MF" || *word == "-MT" || *word == "-MQ") {
      ++word;
    } else if (*word != "-c" && !word->starts_with("-o") && !word->starts_with("-M")) {
      arguments.push_back(*word);
    }
  }
  arguments.emplace_back("-E");
  const Capture out;
  const Capture err;
  const auto start = [&] {
    out.take_over(STDOUT_FILENO);
    err.take_over(STDERR_FILENO);
    become_(arguments);
  };
  const pid_t child = ::fork();
  if (child == 0) start();
  int status = 1;
  return child > 0 && ::waitpid(child, &status, 0) == child && status == 0 ? out.text() : "";
}

// The preprocessor cannot look into a word, so one that it drops has no effect.
bool CompileCache::drops_changed(const Words& definitions) {
  return std::ranges::all_of(definitions, [&](const std::string& definition) {
    if (words_.holds(definition)) return true;
    if (!preprocessed_) preprocessed_ = preprocess();
    const std::optional<std::string> now = words_.successor(definition);
    return now && !preprocessed_->empty() && !has(*preprocessed_, *now);
  });
}

bool CompileCache::replay(const CacheEntry& entry, Outcome& outcome) {
  if (!std::ranges::all_of(entry.kept_words, [&](const auto& next) { return words_.holds(next); })) return false;
  std::vector<Access> accesses;
  std::set<std::string> seen;
  for (const CacheEntry::Input& input : entry.inputs) {
    accesses.push_back({static_cast<Access::Kind>(input.state[0]), words_.unmask(input.path)});
    if (state_of(accesses.back(), seen) != input.state) return false;
  }
  if (!drops_changed(entry.seen_words)) return false;
  for (const CacheEntry::Output& output : entry.outputs) {
    ::unlink(output.path.c_str());
    if (!append_to_file(output.path, output.bytes, output.runs == "x" ? 0777 : 0666)) return false;
  }
  print_again(entry.out, entry.err);
  outcome = {0, true, std::move(accesses)};
  return true;
}

// Nothing if the compile did what a replay cannot do again.
std::optional<CacheEntry> CompileCache::make_entry(const std::vector<Access>& accesses) {
  CacheEntry entry;
  std::set<std::string> kept;
  std::set<std::string> seen = defined_words_;
  std::unordered_set<std::string> written;
  std::unordered_set<std::string> read_first;
  for (const Access& access : accesses) {
    if (access.kind == Access::Kind::kUnknown) return std::nullopt;
    if (is_beside_the_point(access) || written.contains(access.path)) continue;
    // A pipe or a terminal, or an output that depends on what it held.
    const bool odd = access.stamp == Access::kSpecial && (access.writes() || access.kind == Access::Kind::kRead);
    const bool builds_on = access.kind == Access::Kind::kAppend || read_first.contains(access.path);
    if (odd || (access.writes() && builds_on)) return std::nullopt;
    if (access.kind == Access::Kind::kRead && access.found_file()) read_first.insert(access.path);
    if (!access.writes()) continue;
    written.insert(access.path);
    if (os::stamp_of(access.path) == Access::kAbsent) continue;
    auto bytes = read_regular_file(access.path);
    if (!bytes) return std::nullopt;
    words_.mask(access.path + *bytes, &kept);
    entry.outputs.push_back({access.path, std::move(*bytes), ::access(access.path.c_str(), X_OK) == 0 ? "x" : ""});
  }
  for (const Access& access : accesses) {
    if (is_beside_the_point(access) || written.contains(access.path)) continue;
    Access now = access;
    const std::string state = state_of(now, seen);
    if (now.stamp != access.stamp) return std::nullopt;
    std::set<std::string> in_path;
    entry.inputs.push_back({words_.mask(access.path, &in_path), state});
    // A header's path may be in the debug information, compressed. That of a library which the compiler loads is not.
    if (!in_path.empty() && access.kind == Access::Kind::kRead && access.found_file() &&
        read_regular_file(access.path, kElfMagic.size()) != kElfMagic)
      kept.merge(in_path);
  }
  if (entry.outputs.empty() || reads_clock_) return std::nullopt;
  entry.kept_words.assign(kept.begin(), kept.end());
  std::set_difference(seen.begin(), seen.end(), kept.begin(), kept.end(), std::back_inserter(entry.seen_words));
  return entry;
}

void CompileCache::store(const CacheEntry& entry) const {
  const std::string folder = settings_.caches.front() + "/" + key_;
  ::mkdir(folder.c_str(), 0777);
  std::multimap<time_t, std::string> others;
  for (const std::string& name : names_in(folder)) {
    struct stat status {};
    if (::stat((folder + "/" + name).c_str(), &status) == 0) others.emplace(status.st_mtime, folder + "/" + name);
  }
  for (; others.size() >= kMostEntriesForKey; others.erase(others.begin())) ::unlink(others.begin()->second.c_str());
  // A reader passes over an entry that is not whole, so it needs no name of its own meanwhile.
  const std::string bytes = write_cache_entry(entry);
  const std::string file = folder + "/" + bytes.substr(0, 16);
  ::unlink(file.c_str());
  if (!append_to_file(file, bytes)) ::unlink(file.c_str());
}

CompileCache::Outcome CompileCache::run(const Words& arguments) {
  Outcome outcome;
  for (const std::string& cache : settings_.caches) {
    for (const std::string& name : names_in(cache + "/" + key_)) {
      const std::string file = cache + "/" + key_ + "/" + name;
      const auto entry = read_cache_entry(read_regular_file(file).value_or(""));
      if (!entry || !replay(*entry, outcome)) continue;
      // The longest unused entries go first when the cache is full.
      if (cache == settings_.caches.front()) ::utimensat(AT_FDCWD, file.c_str(), nullptr, 0);
      return outcome;
    }
  }
  const Capture out;
  const Capture err;
  outcome.status = run_compiler(
      settings_,
      [&] {
        out.take_over(STDOUT_FILENO);
        err.take_over(STDERR_FILENO);
        become_(arguments);
      },
      outcome.accesses);
  print_again(out.text(), err.text());
  // A failure may come from a full disk or a lack of memory.
  auto entry = outcome.status == 0 ? make_entry(outcome.accesses) : std::nullopt;
  if (!entry) return outcome;
  entry->out = out.text();
  entry->err = err.text();
  std::set<std::string> printed;
  words_.mask(entry->out + entry->err, &printed);
  entry->kept_words.insert(entry->kept_words.end(), printed.begin(), printed.end());
  store(*entry);
  return outcome;
}

}  // namespace bld::shim
