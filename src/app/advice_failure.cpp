#include <fmt/format.h>

#include <array>
#include <regex>

#include "app/advice.hpp"
#include "base/secrets.hpp"
#include "builder/workspace.hpp"
#include "fetch/archive.hpp"
#include "lint/lint.hpp"
#include "relocate/relocate.hpp"

namespace bld::app {
namespace {

constexpr size_t kMostOfAKind = 3;

bool names_cuda_arch(const std::string& line, const std::string& arch) {
  const std::string lower = to_lower(line);
  // The second form is that of a list, as in CMake's CUDA_ARCHITECTURES.
  return has_text(lower, "compute_" + arch) || has_text(lower, "sm_" + arch) ||
         (has_text(lower, "arch") && contains(words(lower, " \t\"';,=()-"), arch));
}

// FILE:LINE, the oldest file first: the sources are older than what the build has generated from them.
Strings places_of_cuda_arch(const fs::path& folder, const std::string& arch) {
  constexpr std::uintmax_t kLargestBuildFile = 1U << 20U;
  std::multimap<fs::file_time_type, std::string> found;
  for (const auto& name : os::list_tree(folder)) {
    const fs::path file = folder / name;
    if (!fs::is_regular_file(fs::symlink_status(file)) || fs::file_size(file) > kLargestBuildFile) continue;
    const std::string text = os::read_file(file);
    if (!has_text(text, arch) || text.find('\0') != std::string::npos) continue;
    const Strings all = lines(text);
    const auto hit = std::ranges::find_if(all, [&](auto& line) { return names_cuda_arch(line, arch); });
    if (hit != all.end()) found.emplace(fs::last_write_time(file), fmt::format("{}:{}", name, hit - all.begin() + 1));
  }
  Strings places;
  for (const auto& place : found) places.push_back(place.second);
  return places;
}

// A hint for a log whose end has one of the phrases, which '|' parts. A phase, if one is named, is the one that failed.
struct Symptom {
  std::string_view phase;
  std::string_view phrases;
  std::string_view hint;
};

constexpr std::array<Symptom, 5> kSymptoms{{
    {"prep", "can't find file to patch", "%patch takes -p0 by default, and a patch from git needs -p1"},
    {"prep", "FAILED -- saving rejects",
     "a patch must fit exactly: make it anew for this version, or allow fuzz with -F2"},
    {"build", "./configure: No such file",
     "the sources have no configure script, which is what a spec without %build runs; call cmake, meson or autoreconf "
     "there"},
    {"", "Compatibility with CMake < 3.5 has been removed",
     "CMake 4 refuses a project whose minimum is below 3.5; add -DCMAKE_POLICY_VERSION_MINIMUM=3.5 to its options, or "
     "take a newer release of the package"},
    {"", "Line truncated|Unterminated character constant|line-truncation",
     "the prefix is padded to over 128 characters, which may take a Fortran line past its last column; add "
     "-ffixed-line-length-none to FFLAGS, or -ffree-line-length-none after the build's own limit"},
}};

class Adviser {
 public:
  Adviser(Project& project, const Plan& plan, const event::Failed& failed)
      : project_(project), plan_(plan), package_(plan.at(failed.package)), failed_(failed) {}

  Strings hints;

  void check_spec(const std::string& target) {
    static const Strings rules = words(
        "broken-continuation macro-in-comment pasted-character tag-in-section unexpanded-macro unknown-directive");
    size_t shown = 0;
    for (const lint::Problem& problem :
         lint::find_problems(project_.planner(), {target}, [](const Source&) { return true; })) {
      if (!contains(rules, problem.rule) || ++shown > kMostOfAKind) continue;
      const std::string& cure = problem.detail.hint();
      hints.push_back(fmt::format("{}: {}{}", problem.detail.place().str(), problem.detail.what(),
                                  cure.empty() ? "" : "; " + cure));
    }
  }

  void check_top_folder() {
    const Strings& tail = failed_.tail;
    if (failed_.phase != "prep" || tail.size() < 3 || !tail[tail.size() - 3].starts_with("+ bld_unpack") ||
        !has_text(tail.back(), ": cd: "))
      return;
    if (const fs::path folder = fetch::top_folder_of(build_); folder != build_) {
      const std::string top = folder.filename();
      hints.push_back(fmt::format(
          "the archive's top folder is {}; write '%setup -n {}' in %prep", top,
          shell_quote(top) == top ? replace_all(top, package_.version, "%{realversion}") : "\"" + top + "\""));
    } else if (package_.sources.size() == 1) {
      hints.emplace_back("the archive has no single top folder; '%setup -c' makes one");
    }
  }

  void check_phrases() {
    for (const auto& [phase, phrases, hint] : kSymptoms) {
      if ((phase.empty() || phase == failed_.phase) && says(phrases)) hints.emplace_back(hint);
    }
    if (says("sun_path|AF_UNIX|sockaddr_un") || (says("sock|Sock|bind") && says("too long|too large")))
      hints.emplace_back(kSocketAdvice);
  }

  void check_tools() {
    // This is how bash, dash, make, Perl and env report a missing program. Their callers may add a line or two.
    static const std::regex missing(
        R"re(: ([\w.+-]+): (?:command )?not found$|^make[^ ]*: ([\w.+-]+): No such file or )re"
        R"re(directory$|^Can't exec "([\w.+-]+)"|env: [^\w ]*([\w.+-]+)[^\w ]*: No such)re");
    std::string name;
    for (size_t back = 1; back <= std::min<size_t>(3, failed_.tail.size()) && name.empty(); ++back) {
      const std::string start = failed_.tail[failed_.tail.size() - back].substr(0, 300);
      if (std::smatch found; std::regex_search(start, found, missing)) name = found.format("$1$2$3$4");
    }
    if (name.empty()) return;
    const auto own = os::find_program(name);
    hints.push_back(own ? fmt::format("a build does not get your PATH, which has {}; list that under 'system' in "
                                      "build.yaml with its prefix, and name it in BuildRequires",
                                      own->string())
                        : fmt::format("a build finds programs in /usr and in its dependencies; install {}, or "
                                      "name a package that has it in BuildRequires",
                                      name));
  }

  void check_sandbox() {
    if (!project_.settings().sandbox) return;
    if (says("Read-only file system")) {
      hints.emplace_back(failed_.phase == "check"
                             ? "%check can write only in the build folder and $TMPDIR; the package is read-only"
                             : "a build can write only in its own folder and in %{i}; make that the prefix, as with "
                               "--prefix=%{i}, PREFIX=%{i} or -DCMAKE_INSTALL_PREFIX=%{i}");
    }
    for (const Source& download : package_.downloads) {
      if (!has_text(log_, download.url) || fs::exists(build_.parent_path() / "sources" / download.file_name)) continue;
      hints.push_back(
          fmt::format("bld could not fetch {} ahead of this script; run '{} fetch {}' without --offline, or put a file "
                      "of that name into a folder that 'mirrors' in build.yaml names",
                      without_credentials(download.url), project_.command(), package_.name));
      return;
    }
    if (says("resolve host|failure in name resolution|Network is unreachable|is the internet available")) {
      hints.emplace_back(
          "a build has no network; make the download a Source or a package in Requires, or add '## NETWORK'");
    }
  }

  void check_dependencies() {
    const bool by_pkg_config = says("tried pkgconfig|pkg-config search path|No package '|', not found");
    if (!by_pkg_config && !says("Could NOT find|Could not find a package configuration file|cannot find -l|.h: No such "
                                "file|.hpp: No such file")) {
      return;
    }
    const size_t before = hints.size();
    for (const auto& name : by_pkg_config ? package_.run_requires : Strings{}) {
      const auto dependency = project_.find(plan_, plan_.at(name));
      if (dependency && hints.size() < before + kMostOfAKind) check_pc_files(*dependency);
    }
    hints.emplace_back("something was not found, and a build sees only the packages in Requires and BuildRequires");
  }

  void check_links() {
    for (const auto& name : failed_.phase == "audit" ? package_.build_requires : Strings{}) {
      const auto tool = project_.find(plan_, plan_.at(name));
      if (!tool || contains(package_.run_requires, name)) continue;
      const auto is_needed = [&](const FileEntry& file) {
        return has_text(failed_.message, fmt::format(": needs {}, ", fs::path(file.path).filename().string()));
      };
      const auto& files = tool->variants.front().files;
      if (std::ranges::none_of(files, is_needed)) continue;
      hints.push_back(fmt::format("{} has that library; move it from BuildRequires to Requires", name));
    }
  }

  void check_cuda_archs() {
    constexpr std::string_view kRefusal = "Unsupported gpu architecture '";
    const size_t at = log_.find(kRefusal);
    if (at == std::string::npos) return;
    const Strings name = words(log_.substr(at + kRefusal.size()), "_'\n");
    if (name.size() < 2) return;
    Strings places = places_of_cuda_arch(build_, name[1]);
    places.resize(std::min(places.size(), kMostOfAKind));
    hints.push_back(fmt::format("this nvcc lacks architecture {}{}; take it out with '## SED', and pass $NVCCFLAGS",
                                name[1], places.empty() ? "" : ", which is named in " + join(places, ", ")));
  }

 private:
  bool says(std::string_view phrases) const {
    return std::ranges::any_of(split(phrases, '|'), [&](const std::string& phrase) { return has_text(log_, phrase); });
  }

  void check_pc_files(const Manifest& dependency) {
    const Artifact& artifact = dependency.variants.front();
    if (artifact.library_dirs.empty()) return;
    const auto is_pc = [](const FileEntry& file) { return file.path.ends_with(".pc"); };
    if (std::ranges::none_of(artifact.files, is_pc)) {
      hints.push_back(fmt::format("{} has no .pc file; if it installs one, its spec needs '%define keep_pkgconfig 1'",
                                  dependency.name));
    }
    for (const auto& warning : layout_warnings(dependency)) {
      hints.push_back(fmt::format("as for {}, {}", dependency.name, warning));
    }
  }

  Project& project_;
  const Plan& plan_;
  const Package& package_;
  const event::Failed& failed_;
  const std::string log_ = join(failed_.tail, "\n");
  const fs::path build_ = builder::build_folder(project_.store().work_folder(package_.name), failed_.level);
};

}  // namespace

event::Failed readable_failure(const Project& project, event::Failed failed) {
  Strings& tail = failed.tail;
  const auto start = std::find(tail.rbegin(), tail.rend(), "bld: %" + failed.phase);
  if (start != tail.rend()) tail.erase(tail.begin(), start.base());
  if (tail.empty()) return failed;
  const fs::path& root = project.store().root();
  // A root that is too long for the default has packages with paddings of their own.
  if (std::ssize(root.string()) >= kDefaultPadding - 2) return failed;
  const fs::path alias = root / relocate::make_padding(root, kDefaultPadding);
  for (auto& line : tail) line = replace_all(line, alias.string() + "/", root.string() + "/");
  return failed;
}

Strings failure_hints(Project& project, const Strings& targets, const event::Failed& failed) {
  if (failed.log.empty() || failed.bad_input) return {};
  try {
    const Plan plan = project.planner().plan(targets);
    const auto versioned =
        std::ranges::find_if(targets, [&](const auto& target) { return target.starts_with(failed.package + "@"); });
    Adviser adviser(project, plan, failed);
    adviser.check_spec(versioned != targets.end() ? *versioned : failed.package);
    adviser.check_top_folder();
    adviser.check_phrases();
    adviser.check_tools();
    adviser.check_sandbox();
    adviser.check_dependencies();
    adviser.check_links();
    adviser.check_cuda_archs();
    return std::move(adviser.hints);
  } catch (const Error&) {
    return {};
  } catch (const fs::filesystem_error&) {
    // Another run may have taken the failed build's files away.
    return {};
  }
}

}  // namespace bld::app
