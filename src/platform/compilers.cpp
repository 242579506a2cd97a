#include "platform/compilers.hpp"

#include <dirent.h>
#include <unistd.h>

#include <memory>
#include <set>

namespace bld::platform {
namespace {

using shim_format::Family;

constexpr int kMostWrappers = 3;

// The machine with which a compiler's name starts, or null.
const Machine* target_of(std::string_view name) { return find_machine(name.substr(0, name.find('-'))); }

// A wrapper script is followed if it names its compiler by an absolute path.
fs::path program_behind(const fs::path& path, const os::Sysroot& system, int wrappers = 0) {
  std::error_code error;
  fs::path file = fs::canonical(path, error);
  if (error || !fs::is_regular_file(file) || ::access(file.c_str(), R_OK | X_OK) != 0) return {};
  const os::MappedFile contents(file);
  if (!contents.bytes().starts_with("#!")) return compiler_family(file.filename().string()) ? file : fs::path();
  if (wrappers == kMostWrappers) return {};
  for (const std::string& word : words(contents.bytes(), " \t\n\"'=;")) {
    if (!word.starts_with('/') || !compiler_family(fs::path(word).filename().string())) continue;
    if (fs::path target = program_behind(system.on_disk(word), system, wrappers + 1); !target.empty()) return target;
  }
  return {};
}

// Every build looks through /usr/bin, and std::filesystem would parse and sort a path for each of its entries.
std::set<std::string> compiler_names_in(const fs::path& folder) {
  std::set<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(::opendir(folder.c_str()), ::closedir);
  while (const dirent* entry = listing ? ::readdir(listing.get()) : nullptr) {
    if (compiler_family(entry->d_name)) names.insert(entry->d_name);
  }
  return names;
}

}  // namespace

std::optional<Family> compiler_family(std::string_view name) {
  static const Strings vendors = words("flang flang-new amdflang amdclang amdclang++ icx icpx ifx hipcc");
  const size_t dash = name.rfind('-');
  if (dash != std::string_view::npos && name.find_first_not_of("0123456789.", dash + 1) == std::string_view::npos) {
    name = name.substr(0, dash);
  }
  if (target_of(name) != nullptr) name.remove_prefix(name.rfind('-') + 1);
  if (name == "gcc" || name == "g++" || name == "cc" || name == "c++") return Family::kGcc;
  if (name == "gfortran" || name == "f77" || name == "f95") return Family::kFortran;
  if (name == "clang" || name == "clang++") return Family::kClang;
  if (contains(vendors, name)) return Family::kVendor;
  if (name == "rustc") return Family::kRust;
  if (name == "nvcc") return Family::kNvcc;
  if (name == "as" || name == "ld" || name == "ld.bfd" || name == "ld.gold" || name == "gold") return Family::kBinutils;
  return std::nullopt;
}

std::vector<Compiler> find_compilers(const std::vector<std::pair<fs::path, fs::path>>& folders,
                                     const os::Sysroot& system) {
  std::vector<Compiler> compilers;
  std::vector<fs::path> searched;
  for (const auto& [host, seen] : folders) {
    std::error_code error;
    const fs::path folder = fs::canonical(host, error);
    if (error || contains(searched, folder)) continue;
    searched.push_back(folder);
    for (const std::string& name : compiler_names_in(folder)) {
      if (!fs::is_regular_file(folder / name, error)) continue;
      if (target_of(name) != nullptr && *target_of(name) != system.machine()) continue;
      const fs::path file = program_behind(folder / name, system);
      // cc may be clang.
      const auto family = compiler_family(file.empty() ? name : file.filename().string());
      if (::access((folder / name).c_str(), X_OK) == 0)
        compilers.push_back({*family, seen / name, file, folder / name});
    }
  }
  return compilers;
}

}  // namespace bld::platform
