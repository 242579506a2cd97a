#include "platform/toolkit.hpp"

#include <fmt/format.h>

namespace bld::platform {

Toolkit::Toolkit(const gpu::Kind& kind, const os::Sysroot& system, Prober& prober) : kind_(kind), prober_(prober) {
  // The user's variables speak of the host.
  const auto of_user = [&](const std::string& name) { return system.is_image() ? "" : os::get_env(name.c_str()); };
  // The first of these that is set decides, so that a wrong one is not papered over by another toolkit.
  std::vector<std::pair<std::string, fs::path>> named{
      {fmt::format("the prefix of '{}'", kind.key), prober.prefix_of(kind.key)}};
  for (const auto& variable : kind.home_variables) named.emplace_back(variable, of_user(variable));
  const auto chosen = std::ranges::find_if(named, [](const auto& item) { return !item.second.empty(); });

  fs::path prefix = kind.usual_prefix;
  why_not_ = fmt::format("{} is neither in PATH nor in {}/bin", kind.compiler, prefix.string());
  if (chosen != named.end()) {
    prefix = os::absolute_path(chosen->second);
    why_not_ = fmt::format("{} is {}, which has no bin/{}", chosen->first, prefix.string(), kind.compiler);
  } else if (const auto in_path = os::find_program(
                 kind.compiler, system.is_image() ? system.on_disk("/usr/bin").string() : of_user("PATH"))) {
    const fs::path compiler = system.seen(fs::canonical(*in_path));
    prefix = kind.real_prefix([&](const std::string& arguments) {
      return prober.ask({shell_quote(compiler.string()) + " " + arguments, {}, true});
    });
    if (prefix.empty()) prefix = compiler.parent_path().parent_path();
    why_not_ = fmt::format("{} belongs to no toolkit with a bin/{}", compiler.string(), kind.compiler);
  }
  if (::access(system.on_disk(prefix / "bin" / kind.compiler).c_str(), X_OK) != 0) return;
  prefix = system.real(prefix);
  const auto [version, identity] = kind.version(asker(prefix));
  if (!version.empty()) found_ = {version, identity, prefix};
  why_not_ = fmt::format("'{}/bin/{} --version' gave no version", prefix.string(), kind.compiler);
}

gpu::Ask Toolkit::asker(const fs::path& prefix) {
  return [this, prefix](const std::string& arguments) {
    const std::lock_guard lock(mutex_);
    const std::string command = shell_quote((prefix / "bin" / kind_.compiler).string()) + " " + arguments;
    if (!answers_.contains(command))
      answers_[command] = prober_.ask({command, prefix, prober_.prefix_of(kind_.key).empty()});
    return answers_.at(command);
  };
}

std::string Toolkit::hint(const gpu::Kind& kind) {
  return fmt::format("install the {} toolkit, and set {} to the folder that holds bin/{}", kind.title,
                     kind.home_variables[0], kind.compiler);
}

const SystemPackage& Toolkit::required() const {
  if (found_) return *found_;
  throw Error::usage(fmt::format("there is no {} toolkit: {}", kind_.title, why_not_)).hint(hint(kind_));
}

Strings Toolkit::usable(const Strings& archs) {
  Strings own = kind_.own(archs);
  std::erase_if(own, [&](const auto& arch) { return found_ && !kind_.objection(arch, asker(found_->prefix)).empty(); });
  return own;
}

void Toolkit::check(const Strings& archs) {
  Strings refused;
  Strings reasons;
  for (const auto& arch : kind_.parse_archs(kind_.own(archs))) {
    if (reasons.emplace_back(kind_.objection(arch, asker(required().prefix))).empty()) continue;
    refused.push_back(arch);
  }
  if (refused.empty()) return;
  Error error = Error::usage(fmt::format("{} {} in {} does not offer the {} architecture{} {}", kind_.compiler,
                                         required().version, required().prefix.string(), kind_.title,
                                         refused.size() > 1 ? "s" : "", join(refused, ", ")));
  std::erase(reasons, "");
  for (const auto& reason : reasons) error = error.note(reason);
  throw error.hint(fmt::format("set {}, or '{}' in build.yaml, to {}", kind_.option(), kind_.list_key(),
                               offered().empty() ? "others" : "some of " + join(offered(), ", ")));
}

}  // namespace bld::platform
