#include "programs/shim/call.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <map>

namespace bld::shim {

Call read_rust_call(const Words& arguments, const Settings& settings) {
  Call call{.mode = shim_format::Mode::kProbe, .arguments = arguments};
  // "-C opt-level=3", "-Copt-level=3" and "--codegen=opt-level=3" all give "opt-level". The last one counts.
  std::map<std::string, std::string> values{{"out-dir", "."}, {"opt-level", "0"}};
  for (size_t i = 0; i < arguments.size(); ++i) {
    std::string word = arguments[i];
    const std::string next = i + 1 < arguments.size() ? arguments[i + 1] : "";
    if (word.ends_with(".rs") && !word.starts_with('-')) call.sources.push_back(word);
    if (word == "-O") word = "opt-level=2";
    if (word == "-o") call.output = next;
    for (const std::string_view start : {"--codegen=", "-C", "--"}) {
      if (word.starts_with(start)) word.erase(0, start.size());
    }
    const size_t equals = word.find('=');
    if (equals != std::string::npos || arguments[i].starts_with("--"))
      values[word.substr(0, equals)] = equals != std::string::npos ? word.substr(equals + 1) : next;
  }
  if (values.contains("target") && !values["target"].starts_with(settings.machine().name)) return call;

  std::string& cpu = values["target-cpu"];
  const auto drops = [&](const std::string& glob) {
    return ::fnmatch(glob.c_str(), ("-march=" + cpu).c_str(), 0) == 0;
  };
  if (cpu.empty() || std::ranges::any_of(settings.drop, drops)) {
    // LLVM knows each other level as a CPU.
    cpu = settings.level == lowest_level(kArm).name ? "generic" : settings.level;
    call.appended = {"-Ctarget-cpu=" + cpu};
  }
  if (call.sources.empty()) return call;
  call.mode = shim_format::Mode::kLink;
  call.options = {"-march=" + cpu, "-O" + values["opt-level"]};
  if (!call.output.empty()) return call;
  const std::string_view file = base_name(call.sources[0]);
  const std::string name =
      (values.contains("crate-name") ? values["crate-name"] : std::string(file.substr(0, file.size() - 3))) +
      values["extra-filename"];
  call.output = values["out-dir"] + "/" + (values["crate-type"].ends_with("dylib") ? "lib" + name + ".so" : name);
  return call;
}

}  // namespace bld::shim
