#pragma once

#include "model/audit.hpp"
#include "model/manifest.hpp"
#include "os/files.hpp"
#include "os/sysroot.hpp"

namespace bld::audit {

// A package whose libraries a variant may use.
struct Provider {
  std::string name;
  fs::path prefix;  // on the host, installed or system
  fs::path tree;    // its tree for this level
  Strings library_dirs;
  bool system = false;
  const Artifact* artifact = nullptr;  // null for a system package
  bool has_own_level = false;          // see kOwnLevel

  static Provider of(const Manifest& manifest, const fs::path& root, const std::string& level);
  static Provider of(const Dependency& system);

  // All of the host lies under /usr, so such a prefix declares nothing.
  bool has_own_prefix() const { return !prefix.empty() && !os::is_within("/usr", fs::weakly_canonical(prefix)); }
};

struct VariantInput {
  std::string level;
  bool reads_level = false;  // its spec names a macro of the level, so it means to pass that on
  Strings gpu_archs;
  Strings declared_archs;  // those of the kinds whose directives it has
  fs::path tree;           // where the files are now
  fs::path final_tree;     // where they will be installed: $ORIGIN is resolved from there
  fs::path root;
  std::string padding;  // <root>/<padding> is the alias that it was built for
  std::vector<fs::path> upstreams;
  fs::path shim_folder;  // on the host
  fs::path build_dir;    // on the host
  fs::path seen_build_dir;
  std::vector<Provider> dependencies;  // the run closure
  Strings host_libraries;
  Strings dispatches;
  Strings expect;
  // The host's headers that compilers read although a dependency has them, each with that dependency's name.
  std::map<std::string, std::string> bypassed_headers;
  os::Sysroot system;
  EarlierNames earlier_names;
};

// The proof for a fresh build. Call it after RUNPATHs are set and text files have the plain root.
AuditReport audit_variant(const VariantInput& input);

struct CodeRequest {
  std::string level;
  Strings gpu_archs;
  Strings dispatches;
  int jobs = 1;
  Strings declared_archs = gpu_archs;
};

// The instructions and the device code of files whose build we did not see. With `installed`, also what they load.
AuditReport audit_files(const fs::path& folder, const Strings& names, const CodeRequest& request,
                        const VariantInput* installed = nullptr);
// The same for one file, or for all below a folder.
AuditReport audit_path(const fs::path& path, const CodeRequest& request);

}  // namespace bld::audit
