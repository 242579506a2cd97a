#include "programs/shim/compile_cache.hpp"

#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <unordered_set>

#include "programs/shim/digest.hpp"
#include "programs/shim/records.hpp"
#include "programs/shim/word_trail.hpp"

namespace bld::shim {
namespace {

using os::Access;

constexpr std::string_view kCacheFormat = "3";
constexpr size_t kMostEntriesForKey = 8;
// A larger file of a dependency is known by its stamp, as the host's are: it is a compiler or one of its libraries.
constexpr off_t kLargestHashed = off_t{4} << 20U;
// What make, the shells and bld note for themselves. It changes with the number of jobs or the level's turn.
constexpr std::array<std::string_view, 11> kBookkeeping{"MAKEFLAGS",     "MFLAGS",        "MAKELEVEL", "MAKEOVERRIDES",
                                                        "SHLVL",         "OLDPWD",        "_",         "BLD_JOBS",
                                                        "BLD_JOBSERVER", "BLD_JOB_SHARE", "BLD_LIB64"};

struct Printed {
  int status;
  std::string out;
  std::string err;
};

Printed run_captured(const CompileCache::Become& become, const Words& arguments, std::vector<Access>& accesses) {
  const os::Fd out(::memfd_create("output", MFD_CLOEXEC));
  const os::Fd err(::memfd_create("errors", MFD_CLOEXEC));
  const auto start = [&] {
    ::dup2(out.get(), STDOUT_FILENO);
    ::dup2(err.get(), STDERR_FILENO);
    become(arguments);
  };
  return {run_compiler(start, accesses), read_at(out, 0, size_of(out)), read_at(err, 0, size_of(err))};
}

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

// The files that the call has written, in order. Nothing if it did what a replay cannot do again.
std::optional<Words> written_files(const std::vector<Access>& accesses) {
  Words written;
  std::unordered_set<std::string> read_first;
  for (const Access& access : accesses) {
    if (access.kind == Access::Kind::kUnknown) return std::nullopt;
    if (is_beside_the_point(access) || std::ranges::count(written, access.path) > 0) continue;
    // A pipe or a terminal, or an output that depends on what it held.
    const bool odd = access.stamp == Access::kSpecial && (access.writes() || access.kind == Access::Kind::kRead);
    const bool builds_on = access.kind == Access::Kind::kAppend || read_first.contains(access.path);
    if (odd || (access.writes() && builds_on)) return std::nullopt;
    if (access.kind == Access::Kind::kRead && access.found_file()) read_first.insert(access.path);
    if (access.writes()) written.push_back(access.path);
  }
  return written;
}

// The place for a new entry, with room made for it.
std::string place_for(const CacheEntry& entry, const std::string& folder) {
  ::mkdir(folder.c_str(), 0777);
  std::multimap<time_t, std::string> others;
  for (const std::string& name : names_in(folder)) {
    struct stat status {};
    if (trace::quiet_stat(folder + "/" + name, status)) others.emplace(status.st_mtime, folder + "/" + name);
  }
  for (; others.size() >= kMostEntriesForKey; others.erase(others.begin())) remove_file(others.begin()->second);
  Digest name;
  for (const CacheEntry::Input& input : entry.inputs) name.add(input.state);
  for (const std::string& word : entry.kept_words) name.add(word);
  return folder + "/" + name.hex();
}

Words joined(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

bool CompileCache::is_for(const Settings& settings, const Call& call) {
  if (settings.caches.empty() || settings.family == Family::kVendor || settings.family == Family::kRust) return false;
  if ((call.sources.empty() && call.inputs.empty()) || std::ranges::count(call.arguments, "-") > 0) return false;
  // What "native" means is in no file.
  return std::ranges::none_of(call.options, [](auto& option) { return option.ends_with("=native"); });
}

CompileCache::CompileCache(const Settings& settings, const std::string& folder, const Call& call, const Words& scratch,
                           Become become)
    : settings_(settings),
      call_(call),
      become_(std::move(become)),
      words_(joined(settings.words, scratch)),
      folder_(folder),
      key_(make_key(folder)) {}

std::string CompileCache::make_key(const std::string& folder) {
  Words parts{std::string(kCacheFormat), words_.mask(settings_.real), words_.mask(settings_.name),
              words_.mask(folder, &command_words_)};
  std::string before;
  for (const std::string& word : joined(joined(call_.added, call_.arguments), call_.appended)) {
    const auto is = [&](std::string_view option) { return before == option || word.starts_with(option); };
    if (is("-D")) {
      parts.push_back(words_.mask(word, &defines_.words));
      defines_.look_at_text(word);
    } else if (is("-I") || is("-isystem") || is("-L")) {
      // A folder to search counts through the files that are found in it.
      parts.push_back(words_.mask(word));
    } else {
      // Outside a path, a hash may be a number or a seed.
      parts.push_back(words_.has_hash(word) && !has(word, "/") ? word : words_.mask(word, &command_words_));
    }
    before = word;
  }
  const auto options = std::ssize(parts);
  for (char** next = environ; *next != nullptr; ++next) {
    const std::string_view variable = *next;
    if (std::ranges::count(kBookkeeping, variable.substr(0, variable.find('='))) == 0)
      parts.push_back(words_.mask(variable));
  }
  std::sort(parts.begin() + options, parts.end());
  // These are here only to keep the entries of a key few: the tests of a build system all have the same command.
  for (const std::string& file : joined(call_.sources, call_.inputs)) {
    if (!file.starts_with('/') || file.starts_with(folder)) parts.push_back(content_of(file).digest);
  }
  Digest key;
  for (const std::string& part : parts) key.add({part.c_str(), part.size() + 1});
  return key.hex();
}

const Content& CompileCache::content_of(const std::string& path) {
  const std::string whole = path.starts_with('/') ? path : folder_ + "/" + path;
  const auto known = contents_.find(whole);
  return (known != contents_.end() ? known : contents_.emplace(whole, words_.read(whole)).first)->second;
}

bool CompileCache::is_known_by_stamp(const std::string& path, off_t size) const {
  return path.starts_with("/usr/") || path.starts_with(settings_.folder + "/real/") ||
         (size > kLargestHashed && words_.has_hash(path));
}

// Also brings the stamp up to date.
std::string CompileCache::state_of(Access& access) {
  const std::string kind(1, access.letter());
  if (access.kind == Access::Kind::kLink) {
    access.stamp = Access::kSpecial;
    return kind + words_.mask(link_target(access.path));
  }
  struct stat status {};
  access.stamp = trace::quiet_stat(access.path, status) ? os::stamp_of(status) : Access::kAbsent;
  if (access.kind == Access::Kind::kList) {
    Digest names;
    for (const std::string& name : names_in(access.path)) names.add(words_.mask(name)).add("/");
    return kind + names.hex();
  }
  if (!access.found_file()) return kind + access.stamp;
  if (access.kind == Access::Kind::kProbe) return kind + "file";
  return kind + (is_known_by_stamp(access.path, status.st_size) ? access.stamp : content_of(access.path).digest);
}

// Empty if the preprocessor cannot tell.
std::string CompileCache::preprocess() const {
  // nvcc preprocesses once for each architecture and shows one, and Fortran's INCLUDE is no work of the preprocessor.
  if (settings_.family == Family::kNvcc || settings_.family == Family::kFortran || call_.sources.empty()) return "";
  Words arguments = call_.added;
  for (auto word = call_.arguments.begin(); word < call_.arguments.end(); ++word) {
    // clang puts a digest of each file into debug information.
    if (settings_.family == Family::kClang && word->starts_with("-g")) return "";
    if (word->starts_with("-Wp,-M") || word->starts_with("--output")) return "";
    if (*word == "-o" || *word == "-MF" || *word == "-MT" || *word == "-MQ") {
      ++word;
    } else if (*word != "-c" && !word->starts_with("-o") && !word->starts_with("-M")) {
      arguments.push_back(*word);
    }
  }
  arguments.insert(arguments.end(), {"-E", "-P"});
  // The entry lists all that it reads. Left to the build's observer, it would be slower, and add to the record.
  std::vector<Access> ignored;
  const Printed printed = run_captured(become_, arguments, ignored);
  return printed.status == 0 ? printed.out + "\n" : "";
}

bool CompileCache::drops_changed(const Words& definitions, bool of_paths) {
  return std::ranges::all_of(definitions, [&](const std::string& definition) {
    if (words_.holds(definition)) return true;
    if (!preprocessed_) preprocessed_ = preprocess();
    // These give a file's path only after the preprocessor has run.
    if (of_paths && (has(*preprocessed_, "__builtin_FILE") || has(*preprocessed_, "__builtin_source_location")))
      return false;
    const std::optional<std::string> now = words_.successor(definition);
    return now && !preprocessed_->empty() && !has(*preprocessed_, *now);
  });
}

bool CompileCache::replay(const std::string& file, Outcome& outcome) {
  const os::Fd stored = open_regular_file(file);
  const std::optional<CacheEntry> entry = read_cache_entry(stored);
  if (!entry || !std::ranges::all_of(entry->kept_words, [&](const auto& next) { return words_.holds(next); }))
    return false;
  std::vector<Access> accesses;
  for (const CacheEntry::Input& input : entry->inputs) {
    accesses.push_back(Access::of(input.state[0], words_.unmask(input.path)));
    if (state_of(accesses.back()) != input.state) return false;
  }
  if (!drops_changed(entry->text_words, false) || !drops_changed(entry->path_words, true)) return false;
  Words targets;
  for (const CacheEntry::Output& output : entry->outputs) targets.push_back(words_.unmask(output.path));
  if (!restore_outputs(stored, *entry, targets)) return false;
  if (!entry->rule_file.empty() &&
      !write_bytes(create_file(words_.unmask(entry->rule_file)).get(), words_.unmask(entry->rule)))
    return false;
  print_again(entry->out, words_.unmask(entry->err));
  outcome = {0, true, std::move(accesses)};
  return true;
}

void CompileCache::store(const std::vector<Access>& accesses, const std::string& out, const std::string& err) {
  const std::optional<Words> written = written_files(accesses);
  if (!written) return;
  CacheEntry entry{.out = out, .err = words_.mask(err)};
  WordTrail trail{.in_paths = command_words_};
  words_.mask(out, &trail.kept);
  std::vector<const Content*> inputs{&defines_};
  Words unread;
  for (const Access& access : accesses) {
    if (is_beside_the_point(access) || std::ranges::count(*written, access.path) > 0) continue;
    Access now = access;
    const bool is_read = access.kind == Access::Kind::kRead && access.found_file() && !access.by_loader;
    // A link on the way is part of the name under which the compiler knows a file.
    const bool is_named = is_read || (access.kind == Access::Kind::kLink && !access.by_loader);
    entry.inputs.push_back({words_.mask(access.path, is_named ? &trail.in_paths : nullptr), state_of(now)});
    if (now.stamp != access.stamp) return;
    if (is_read && contents_.contains(access.path)) inputs.push_back(&contents_.at(access.path));
    if (is_read && !contents_.contains(access.path)) unread.push_back(access.path);
  }
  for (const std::string& path : trail.in_paths.empty() ? Words() : unread) {
    if (!has(read_at(open_regular_file(path), 0, 256), {"\0", 1})) inputs.push_back(&content_of(path));
  }
  // gcc takes the date from SOURCE_DATE_EPOCH, and clang before 16 does not.
  const bool has_clock = settings_.family == Family::kClang || std::getenv("SOURCE_DATE_EPOCH") == nullptr;
  for (const Content* input : inputs) {
    if (input->names_its_own_time || (input->names_the_clock && has_clock)) return;
    trail.add_input(*input);
  }

  Words files;
  for (const std::string& path : *written) {
    struct stat status {};
    if (!trace::quiet_stat(path, status)) continue;
    if (!S_ISREG(status.st_mode)) return;
    if (call_.is_rule_file(path) && entry.rule_file.empty()) {
      entry.rule_file = words_.mask(path);
      entry.rule = words_.mask(read_regular_file(path).value_or(""));
      continue;
    }
    // clang's precompiled headers and modules hold the times of their sources, and it refuses them with other times.
    const std::string start = read_at(open_regular_file(path), 0, 4);
    if (settings_.family == Family::kClang && start != "\177ELF" && start != "BC\xc0\xde") return;
    entry.outputs.push_back({words_.mask(path, &trail.in_paths), (status.st_mode & S_IXUSR) != 0 ? "x" : ""});
    trail.add_output(path, words_.read(path));
    files.push_back(path);
  }
  trail.conclude(call_, entry);
  const std::string place = place_for(entry, settings_.caches.front() + "/" + key_);
  write_cache_entry(place, std::move(entry), files);
}

CompileCache::Outcome CompileCache::run(const Words& arguments) {
  Outcome outcome;
  for (const std::string& cache : settings_.caches) {
    for (const std::string& name : names_in(cache + "/" + key_)) {
      const std::string file = cache + "/" + key_ + "/" + name;
      if (!replay(file, outcome)) continue;
      // The longest unused entries go first when the cache is full.
      if (cache == settings_.caches.front()) ::utimensat(AT_FDCWD, file.c_str(), nullptr, 0);
      return outcome;
    }
  }
  const auto [status, out, err] = run_captured(become_, arguments, outcome.accesses);
  outcome.status = status;
  print_again(out, err);
  // What was read before the call may have changed since, and a failure may come from a full disk or a lack of memory.
  contents_.clear();
  if (outcome.status == 0) store(outcome.accesses, out, err);
  return outcome;
}

}  // namespace bld::shim
