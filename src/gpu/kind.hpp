#pragma once

#include <array>
#include <functional>
#include <map>

#include "gpu/device_code.hpp"
#include "os/process.hpp"

namespace bld::gpu {

using Variables = std::map<std::string, std::string>;
// Runs the toolkit's compiler with these arguments.
using Ask = std::function<os::Result(const std::string&)>;

// The names under which users and specs meet a kind of GPU.
struct Names {
  std::string key;       // of its toolkit as a package; `KEY_archs`, `--KEY-archs` and `## KEY` follow from it
  std::string title;     // in messages, and in the labels of a hash
  std::string compiler;  // in the toolkit's bin
  std::string source_ending;
  std::string flags_variable;
  std::string archs_macro;  // as cmsdist has them
  std::string flags_macro;
  std::string example;
  Strings home_variables;  // each may name the toolkit's prefix
  fs::path usual_prefix;
  Strings runtime;  // the libraries that its compiler links unasked

  std::string list_key() const { return key + "_archs"; }
  std::string option() const { return "--" + key + "-archs"; }
};

// A maker's GPUs, their toolkit and their device code. No two kinds spell an architecture alike, so one list holds
// those of all. The functions here take only the kind's own.
class Kind : public Names {
 public:
  explicit Kind(Names names) : Names(std::move(names)) {}
  virtual ~Kind() = default;

  virtual bool owns(const std::string& arch) const = 0;
  // Gives the proper spelling. Throws a usage error for a text that is none of its architectures.
  virtual std::string parse_arch(std::string_view text) const = 0;
  // Throws a usage error for a list that the compiler refuses as a whole.
  virtual void require_compatible(const Strings& archs) const = 0;

  virtual std::string arch_flags(const Strings& archs) const = 0;
  // What a build is told, `flags_variable` among it. `folder` is where it sees files_for_builds().
  virtual Variables variables(const std::string& host_flags, const Strings& archs, const fs::path& folder) const = 0;
  virtual Variables files_for_builds() const { return {}; }

  // Where the toolkit is, if the compiler in PATH can tell that.
  virtual fs::path real_prefix(const Ask& /*ask*/) const { return {}; }
  // The version, and all that identifies the toolkit. The version is empty if the compiler gives none.
  virtual std::pair<std::string, std::string> version(const Ask& ask) const = 0;
  // Why the toolkit makes no code for it, or nothing.
  virtual std::string objection(const std::string& arch, const Ask& ask) const = 0;
  // Those that it makes code for, if it can list them.
  virtual Strings offered(const Ask& /*ask*/) const { return {}; }
  // The architectures that a line of a script spells out, by their words there.
  virtual Variables spelt_in(std::string_view /*line*/) const { return {}; }

  // Of a program, library, object, static archive or file of device code. None for any other file.
  virtual Units read(const fs::path& path) const = 0;
  // For a file of device code in a form that read() does not take.
  virtual std::string why_unread(const fs::path& /*path*/) const { return ""; }
  // Whether a kernel of the unit runs on all GPUs of that architecture, without being compiled again.
  virtual bool covers(const Unit& unit, const std::string& arch) const = 0;
  // The code that keeps such a list usable on later GPUs, if the kind has any.
  virtual std::optional<DeviceCode> portable_code(const Strings& /*archs*/) const { return std::nullopt; }
  virtual std::string name_of(const DeviceCode& code) const = 0;

  // Its own part of a list.
  Strings own(Strings archs) const;
  // Sorted from the oldest up, each once.
  Strings parse_archs(const Strings& texts) const;
};

const Kind& cuda();
const Kind& rocm();
inline std::array<const Kind*, 2> kinds() { return {&cuda(), &rocm()}; }
// The variables that may name a toolkit's prefix.
Strings home_variables();
// Null for a name that is no kind's key.
const Kind* find_kind(std::string_view key);

// `base`, in which each kind that `top` names gets the architectures of `top`.
Strings overlaid(const Strings& base, const Strings& top);

// What units lack of machine code for each of `archs`, and of portable code.
struct Lack {
  std::string text;  // empty if nothing is missing
  bool of_machine_code = false;
};
// Every unit must be complete: a kernel runs only on what its own unit was built for.
Lack missing_device_code(const Kind& kind, const std::vector<Unit>& units, const Strings& archs);

}  // namespace bld::gpu
