#include <fmt/format.h>

#include "gpu/arch.hpp"
#include "platform/platform.hpp"

namespace bld::platform {
namespace {

bool holds_nvcc(const fs::path& prefix) { return ::access((prefix / "bin/nvcc").c_str(), X_OK) == 0; }

// Every sm_NN or compute_NN in nvcc's output.
Strings cuda_archs_named_in(std::string_view text) {
  Strings archs;
  for (const auto& word : words(text, " \t\r\n',.")) {
    if (!word.starts_with("sm_") && !word.starts_with("compute_")) continue;
    const std::string arch = word.substr(word.find('_') + 1);
    const size_t digits = std::min(arch.size(), arch.find_first_not_of("0123456789"));
    if ((digits == 2 || digits == 3) && contains(Strings{"", "a", "f"}, arch.substr(digits))) archs.push_back(arch);
  }
  return gpu::parse_cuda_archs(archs);
}

std::string cuda_arch_advice(const std::string& arch, const Strings& offered) {
  const int number = std::stoi(arch);
  const std::string plain = std::to_string(number);
  const std::string suffix = arch.substr(plain.size());
  if (contains(offered, plain)) return fmt::format("it has {}, but not with the suffix '{}'", plain, suffix);
  if (number == 101 && contains(offered, "110")) return fmt::format("CUDA 13 renamed {} to 110{}", arch, suffix);
  if (number == 110 && contains(offered, "101")) return fmt::format("before CUDA 13, {} is named 101{}", arch, suffix);
  if (number < std::stoi(offered.front())) return fmt::format("{} was dropped: it needs an older toolkit", arch);
  if (number > std::stoi(offered.back())) return fmt::format("{} needs a newer toolkit", arch);
  return fmt::format("it does not know {}", arch);
}

}  // namespace

os::Result Platform::ask_nvcc(const fs::path& prefix, const std::string& arguments) {
  const auto entry = settings_.system.find("cuda");
  const bool from_file = entry != settings_.system.end() && !entry->second.prefix.empty();
  const std::string command = shell_quote((prefix / "bin/nvcc").string()) + " " + arguments;
  const auto known = nvcc_answers_.find(command);
  if (known != nvcc_answers_.end()) return known->second;
  return nvcc_answers_[command] = prober_.ask({command, prefix, !from_file});
}

std::optional<CudaToolkit> Platform::find_cuda() {
  // The user's variables speak of the host.
  const auto of_user = [&](const char* name) { return sysroot_.is_image() ? "" : os::get_env(name); };
  // The first of these that is set decides, so that a wrong one is not papered over by another toolkit.
  const auto entry = settings_.system.find("cuda");
  const std::vector<std::pair<std::string, fs::path>> named{
      {"the prefix of 'cuda'", entry != settings_.system.end() ? entry->second.prefix : fs::path()},
      {"CUDA_HOME", of_user("CUDA_HOME")},
      {"CUDA_PATH", of_user("CUDA_PATH")}};
  const auto chosen = std::ranges::find_if(named, [](const auto& item) { return !item.second.empty(); });

  fs::path prefix = "/usr/local/cuda";
  why_no_cuda_ = "nvcc is neither in PATH nor in /usr/local/cuda/bin";
  if (chosen != named.end()) {
    prefix = os::absolute_path(chosen->second);
    why_no_cuda_ = fmt::format("{} is {}, which has no bin/nvcc", chosen->first, prefix.string());
  } else if (const auto found = os::find_program(
                 "nvcc", sysroot_.is_image() ? sysroot_.on_disk("/usr/bin").string() : of_user("PATH"))) {
    // What PATH holds may be a wrapper script. A dry run shows the real folder.
    const fs::path nvcc = sysroot_.seen(fs::canonical(*found));
    prefix = nvcc.parent_path().parent_path();
    const std::string command = shell_quote(nvcc.string()) + " --dryrun -x cu -E /dev/null || :";
    for (const auto& line : lines(prober_.ask({command, {}, true}).out)) {
      constexpr std::string_view kHere = "#$ _HERE_=";
      if (line.starts_with(kHere)) prefix = os::absolute_path(line.substr(kHere.size())).parent_path();
    }
    why_no_cuda_ = fmt::format("{} belongs to no toolkit with a bin/nvcc", nvcc.string());
  }
  if (!holds_nvcc(sysroot_.on_disk(prefix))) return std::nullopt;
  prefix = sysroot_.real(prefix);
  const os::Result result = ask_nvcc(prefix, "--version");
  // "Cuda compilation tools, release 13.0, V13.0.88"
  const size_t full = result.out.find(", V");
  const std::string version = first_version(result.out.substr(full == std::string::npos ? 0 : full));
  if (result.ok() && !version.empty()) return CudaToolkit{prefix, version};
  why_no_cuda_ = fmt::format("'{}/bin/nvcc --version' gave no version", prefix.string());
  return std::nullopt;
}

const std::optional<CudaToolkit>& Platform::cuda() {
  const std::lock_guard lock(mutex_);
  if (!cuda_searched_) cuda_ = find_cuda();
  cuda_searched_ = true;
  return cuda_;
}

const CudaToolkit& Platform::required_cuda() {
  if (const auto& toolkit = cuda()) return *toolkit;
  throw Error::usage("there is no CUDA toolkit: " + why_no_cuda_)
      .hint("install one, and set CUDA_HOME to the folder that holds bin/nvcc");
}

Strings Platform::offered_cuda_archs() {
  const std::lock_guard lock(mutex_);
  const fs::path& prefix = required_cuda().prefix;
  // Before CUDA 11.1, only the help text has the list.
  for (const char* option : {"--list-gpu-code", "--list-gpu-arch", "--help"}) {
    const os::Result result = ask_nvcc(prefix, option);
    Strings archs = cuda_archs_named_in(result.ok() ? result.out : "");
    for (auto& arch : archs) arch = std::to_string(std::stoi(arch));
    if (!archs.empty()) return gpu::parse_cuda_archs(archs);
  }
  throw Error::usage(fmt::format("'{}/bin/nvcc --list-gpu-code' names no architecture", prefix.string()))
      .hint("check the toolkit, or set CUDA_HOME to another");
}

// The lists leave the suffixes out, and the help text has them. If it names no architecture, try one.
bool Platform::offers_cuda_suffix(const std::string& arch) {
  const fs::path& prefix = required_cuda().prefix;
  if (contains(cuda_archs_named_in(ask_nvcc(prefix, "--list-gpu-code").out), arch)) return true;
  const Strings in_help = cuda_archs_named_in(ask_nvcc(prefix, "--help").out);
  if (!in_help.empty()) return contains(in_help, arch);
  return ask_nvcc(prefix, fmt::format("--dryrun -arch=sm_{} -x cu -c /dev/null", arch)).ok();
}

Strings Platform::usable_cuda_archs(Strings archs) {
  if (archs.empty() || !cuda()) return archs;
  const std::lock_guard lock(mutex_);
  const Strings offered = offered_cuda_archs();
  std::erase_if(archs, [&](const std::string& arch) {
    const std::string plain = std::to_string(std::stoi(arch));
    return !contains(offered, plain) || (arch != plain && !offers_cuda_suffix(arch));
  });
  return archs;
}

void Platform::check_cuda_archs(const Strings& archs) {
  if (archs.empty()) return;
  const std::lock_guard lock(mutex_);
  const Strings offered = offered_cuda_archs();
  Strings refused = gpu::parse_cuda_archs(archs);
  std::erase_if(refused, [usable = usable_cuda_archs(refused)](const auto& arch) { return contains(usable, arch); });
  if (refused.empty()) return;
  Error error =
      Error::usage(fmt::format("nvcc {} in {} does not offer the CUDA architecture{} {}", required_cuda().version,
                               required_cuda().prefix.string(), refused.size() > 1 ? "s" : "", join(refused, ", ")));
  for (const auto& arch : refused) error = error.note(cuda_arch_advice(arch, offered));
  throw error.hint("set --cuda-archs, or 'cuda_archs' in build.yaml, to some of " + join(offered, ", "));
}

}  // namespace bld::platform
