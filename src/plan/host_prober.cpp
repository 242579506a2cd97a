#include "plan/host_prober.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <set>

#include "base/hash.hpp"
#include "sandbox/shell.hpp"

namespace bld::plan {
namespace {

constexpr std::string_view kProbeFormat = "bld-probe 1\n";

// Whatever is installed through a package manager or `make install` changes one of these.
constexpr std::string_view kHostStateFiles =
    "/var/lib/dpkg/status /var/lib/rpm/Packages /var/lib/rpm/rpmdb.sqlite /usr/lib/sysimage/rpm/rpmdb.sqlite "
    "/usr/lib/sysimage/rpm/Packages.db /var/lib/pacman/local /var/db/pkg /etc/alternatives /etc/ld.so.cache "
    "/etc/os-release /usr/local /usr/local/include /usr/local/lib /usr/local/lib64 /usr/local/lib/pkgconfig "
    "/usr/local/lib64/pkgconfig /usr/local/share/pkgconfig";

// Collects the state of the files that a probe may read.
class FileStamps {
 public:
  explicit FileStamps(fs::path prefix) : prefix_(std::move(prefix)), search_path_(probe_path(prefix_)) {}

  // Follows links. Returns the size of a regular file, and 0 for the rest.
  off_t add(const fs::path& path) {
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0) return 0;
    text_ += fmt::format("{} {} {} {}.{} {}.{}\n", path.string(), status.st_ino, status.st_size, status.st_mtim.tv_sec,
                         status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    return S_ISREG(status.st_mode) ? status.st_size : 0;
  }

  // The programs and files that a command names, and those that wrapper scripts among them name.
  void add_named_in(std::string_view command, int depth = 2) {
    for (const auto& word : words(command, " \t\n;|&()<>'\"`=${}")) {
      if (!seen_.insert(word).second) continue;
      if (word.starts_with('/')) add_file(word, depth);
      if (has_text(word, "/") && !prefix_.empty()) add_file(prefix_.string() + "/" + word, depth);
      if (has_text(word, "/")) continue;
      if (const auto program = os::find_program(word, search_path_)) add_file(*program, depth);
    }
  }

  // The top of the prefix, folder by folder, as far as a millisecond or two reach.
  void add_prefix() {
    constexpr size_t kMostEntries = 400;
    std::vector<fs::path> found{prefix_};
    for (size_t i = 0; i < found.size() && found.size() < kMostEntries; ++i) {
      std::error_code ignored;
      std::set<fs::path> entries;
      for (const auto& entry : fs::directory_iterator(found[i], ignored)) entries.insert(entry.path());
      found.insert(found.end(), entries.begin(), entries.end());
    }
    found.resize(std::min(found.size(), kMostEntries));
    for (const fs::path& path : found) add(path);
    for (const char* folder : {"lib/pkgconfig", "lib64/pkgconfig", "share/pkgconfig"}) add(prefix_ / folder);
  }

  const std::string& text() const { return text_; }

 private:
  void add_file(const fs::path& path, int depth) {
    constexpr off_t kLargestWrapper = 2048;
    // These change all the time, and a probe only names them to drop output or keep scratch files.
    if (os::is_within(path, "/dev") || path == "/tmp" || path == "/") return;
    const off_t size = add(path);
    if (depth == 0 || size == 0 || size > kLargestWrapper || ::access(path.c_str(), R_OK | X_OK) != 0) return;
    add_named_in(os::read_file(path), depth - 1);
  }

  fs::path prefix_;
  std::string search_path_;
  std::set<std::string> seen_;
  std::string text_;
};

// The memory is only a shortcut: one that cannot be read or written costs time, and nothing else.
std::optional<os::Result> recall_probe(const fs::path& file, const std::string& header) {
  try {
    const std::string text = os::read_if_exists(file).value_or("");
    if (text.starts_with(header)) return os::Result{.out = text.substr(header.size())};
  } catch (const std::exception&) {
    return std::nullopt;
  }
  return std::nullopt;
}

void remember_probe(const fs::path& file, const std::string& text) {
  try {
    os::write_file(file, text);
  } catch (const std::exception&) {
    return;
  }
}

}  // namespace

std::string probe_path(const fs::path& prefix) {
  return (prefix.empty() ? "" : (prefix / "bin").string() + ":") + std::string(sandbox::kHostPath);
}

std::string first_version(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789";
  std::string undotted;
  for (size_t start = text.find_first_of(kDigits); start != std::string_view::npos;) {
    size_t end = text.find_first_not_of(kDigits, start);
    while (end < text.size() - 1 && text[end] == '.' && has_text(kDigits, text.substr(end + 1, 1))) {
      end = text.find_first_not_of(kDigits, end + 1);
    }
    const std::string_view number = text.substr(start, end - start);
    if (has_text(number, ".")) return std::string(number);
    if (undotted.empty()) undotted = number;
    start = text.find_first_of(kDigits, end);
  }
  return undotted;
}

std::string Prober::stamp(const Probe& probe) {
  if (host_stamp_.empty()) {
    FileStamps host({});
    for (const auto& path : words(kHostStateFiles)) host.add(path);
    for (const auto& folder : words(sandbox::kHostPath, ":")) host.add(folder);
    host_stamp_ = host.text();
  }
  FileStamps files(probe.prefix);
  files.add_named_in(probe.command);
  if (!probe.prefix.empty() && probe.prefix != "/usr" && !probe.trusted) files.add_prefix();
  return sha256(host_stamp_ + files.text());
}

os::Result Prober::run(const Probe& probe, bool sandboxed) const {
  sandbox::Box box{.enabled = sandboxed};
  box.env["PATH"] = probe_path(probe.prefix);
  if (!probe.prefix.empty()) {
    const std::string prefix = probe.prefix.string();
    box.env["PREFIX"] = prefix;
    box.env["PKG_CONFIG_PATH"] = fmt::format("{0}/lib/pkgconfig:{0}/lib64/pkgconfig:{0}/share/pkgconfig", prefix);
    if (prefix != "/usr") box.env["LD_LIBRARY_PATH"] = fmt::format("{0}/lib:{0}/lib64", prefix);
    for (const fs::path& folder : std::set<fs::path>{fs::weakly_canonical(probe.prefix), probe.prefix}) {
      if (!os::is_within(folder, "/usr") && folder != "/") box.mounts.push_back(sandbox::Mount::read_only(folder));
    }
  }
  // Some programs print their version on stderr.
  return sandbox::Shell(box).run("exec 2>&1\n" + probe.command);
}

os::Result Prober::ask(const Probe& probe) {
  const auto file_for = [&](bool sandboxed) {
    return settings_.cache_dir / "probes" /
           hash_inputs({{"command", probe.command}, {"prefix", probe.prefix}, {"sandbox", sandboxed ? "1" : "0"}});
  };
  const bool sandboxed = settings_.sandbox && !probe.trusted;
  const std::string header = std::string(kProbeFormat) + stamp(probe) + "\n";
  if (const auto known = recall_probe(file_for(sandboxed), header)) return *known;
  try {
    os::Result result = run(probe, sandboxed);
    if (result.ok() && !settings_.cache_dir.empty()) remember_probe(file_for(sandboxed), header + result.out);
    return result;
  } catch (const Error&) {
    // Where no sandbox can be made, what was built with `--sandbox none` stays usable without that option.
    if (const auto known = recall_probe(file_for(false), header)) return *known;
    throw;
  }
}

}  // namespace bld::plan
