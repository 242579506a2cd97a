#include "finish/runpath.hpp"

#include <set>

#include "elf/info.hpp"
#include "elf/layout.hpp"
#include "isa/level_table.hpp"
#include "os/process.hpp"

namespace bld::finish {
namespace {

// Runs patchelf once for each list of options. It works on a copy: the file may be read-only, or a hard link of one
// that needs another edit.
void edit_elf(const fs::path& file, const std::vector<Strings>& edits) {
  const fs::path copy = file.parent_path() / ".bld-edit";
  const os::MappedFile old(file);
  os::copy_tree(file, copy);
  fs::permissions(copy, fs::perms::owner_write, fs::perm_options::add);
  for (const Strings& edit : edits) os::run_checked({concat({"patchelf"}, edit, {copy})});
  // patchelf adds to the end. A program may look for its payload there, or where it was.
  const std::string_view payload = elf::payload_of(old.bytes());
  if (!os::MappedFile(copy).bytes().ends_with(payload)) os::append_file(copy, payload);
  fs::permissions(copy, fs::status(file).permissions());
  fs::rename(copy, file);
}

// The edit that sets a search path. An RPATH is inherited by libraries, and comes before LD_LIBRARY_PATH.
Strings search_path_edit(const Strings& entries, bool as_rpath) {
  if (entries.empty()) return {"--remove-rpath"};
  Strings edit{"--set-rpath", join(entries, ":")};
  if (as_rpath) edit.insert(edit.begin(), "--force-rpath");
  return edit;
}

// All paths here are final ones: absolute, and with the plain root.
class RunpathMaker {
 public:
  RunpathMaker(const RunpathContext& context, const std::map<std::string, elf::Info>& files) : context_(context) {
    const auto add_tree = [&](const fs::path& tree) {
      for (const char* name : {"lib", "lib64"}) add_unique(candidates_, tree / name);
    };
    add_tree(context_.final_tree);
    for (const auto& [name, info] : files) {
      if (info.kind == elf::Info::Kind::kLibrary) add_unique(candidates_, (context_.final_tree / name).parent_path());
    }
    for (auto next = context_.dependencies.rbegin(); next != context_.dependencies.rend(); ++next) {
      add_tree(entry_point(**next));
      for (const auto& folder : (*next)->artifact_for(context_.level).library_dirs) {
        // A stub library serves the linker, and fails at run time.
        if (fs::path(folder).filename() != "stubs")
          candidates_.push_back(os::absolute_path(entry_point(**next) / folder));
      }
    }
    for (const auto& prefix : context_.system_prefixes) {
      if (prefix != "/usr" && prefix != "/") add_tree(prefix);
    }
  }

  Strings runpath(const fs::path& origin, const elf::Info& info) const {
    std::vector<fs::path> folders;
    for (const auto& entry : info.runpath) {
      if (const auto folder = resolve(entry, origin)) add_unique(folders, *folder);
    }
    for (const auto& library : info.needed) {
      const auto offers = [&](const fs::path& folder) { return fs::exists(on_disk(folder) / library); };
      if (has_text(library, "/")) continue;
      // A host folder that the build put first must not hide a declared dependency's library.
      const auto found = std::ranges::find_if(folders, offers);
      if (found != folders.end() && os::is_within(*found, context_.root)) continue;
      const auto provider = std::ranges::find_if(candidates_, offers);
      if (provider != candidates_.end() && (found == folders.end() || *found != *provider))
        folders.insert(found, *provider);
    }
    Strings entries;
    for (const auto& folder : folders) {
      const fs::path relative = folder.lexically_relative(origin);
      const std::string from_origin = relative == "." ? "$ORIGIN" : "$ORIGIN/" + relative.string();
      add_unique(entries, os::is_within(folder, context_.root) ? from_origin : folder.string());
    }
    return entries;
  }

 private:
  std::optional<fs::path> resolve(const std::string& entry, const fs::path& origin) const {
    const std::string text = elf::with_origin(entry, origin);
    // A relative entry would load libraries from wherever the program is started.
    if (!text.starts_with('/') || os::is_within(text, context_.build_folder)) return std::nullopt;
    fs::path folder =
        os::absolute_path(replace_all(text, (context_.root / context_.padding).string(), context_.root.string()));
    for (const fs::path& upstream : context_.upstreams) {
      if (os::is_within(folder, upstream)) folder = context_.root / folder.lexically_relative(upstream);
    }
    // A dependency's program, such as a compiler wrapper, knows the root by the padded name of its own build.
    for (const Manifest* dependency : context_.dependencies) {
      const fs::path alias = context_.root / dependency->artifact_for(context_.level).padding;
      if (os::is_within(folder, alias)) folder = context_.root / folder.lexically_relative(alias);
    }
    for (const auto& [name, successor] : context_.earlier_names) {
      if (os::is_within(folder, context_.root / name))
        folder = os::absolute_path(context_.root / successor / folder.lexically_relative(context_.root / name));
    }
    for (const Manifest* dependency : context_.dependencies) {
      const fs::path built_against = dependency->tree(context_.root / dependency->directory(), context_.level);
      if (!os::is_within(folder, built_against)) continue;
      return os::absolute_path(entry_point(*dependency) / folder.lexically_relative(built_against));
    }
    return folder;
  }

  // The baseline, whose hwcaps links lead to the best level. A named level or a bound variant has none.
  fs::path entry_point(const Manifest& dependency) const {
    const fs::path prefix = context_.root / dependency.directory();
    const bool has_links = context_.loader_chooses && find_level(context_.level)->hwcaps &&
                           !dependency.artifact_for(context_.level).is_bound();
    return has_links ? prefix : dependency.tree(prefix, context_.level);
  }

  fs::path on_disk(const fs::path& folder) const {
    if (!os::is_within(folder, context_.final_tree)) return context_.system.on_disk(folder);
    return context_.tree / folder.lexically_relative(context_.final_tree);
  }

  const RunpathContext& context_;
  std::vector<fs::path> candidates_;
};

}  // namespace

void set_runpaths(const RunpathContext& context) {
  const auto files = elf::dynamic_files(context.tree, context.system.machine());
  const RunpathMaker maker(context, files);
  // A library with a RUNPATH would no longer search its program's RPATH.
  const bool inherits = std::ranges::any_of(files, [](const auto& file) { return file.second.old_rpath; });
  for (const auto& [name, info] : files) {
    const Strings entries = maker.runpath((context.final_tree / name).parent_path(), info);
    if (entries == info.runpath) continue;
    try {
      edit_elf(context.tree / name, {search_path_edit(entries, info.old_rpath || (inherits && info.runpath.empty()))});
    } catch (const Error& error) {
      throw error.note("while setting the RUNPATH of " + name);
    }
  }
}

void bind_to_level(const fs::path& tree, const std::string& level) {
  const std::string ending = "." + level;
  auto files = elf::dynamic_files(tree, find_level(level)->machine);
  std::set<std::string> renamed;
  const auto add_link = [&](const fs::path& link, const fs::path& target) {
    if (!os::is_present(link)) fs::create_symlink(target.filename(), link);
  };
  for (auto& [file, info] : files) {
    const fs::path name = file;
    const bool is_linkable = info.kind == elf::Info::Kind::kLibrary && name.filename().native().starts_with("lib");
    if (info.soname.empty() && is_linkable) info.soname = name.filename();
    if (info.soname.ends_with(ending) || has_text(info.soname, "/")) info.soname.clear();
    if (info.soname.empty()) continue;
    renamed.insert(info.soname);
    add_link((tree / name).parent_path() / (info.soname + ending), name);
  }
  // The loader may find the old name in another folder than the file's.
  for (const fs::path name : os::list_tree(tree)) {
    if (renamed.contains(name.filename())) add_link(tree / (name.string() + ending), name);
  }
  for (const auto& [name, info] : files) {
    std::vector<Strings> edits;
    if (!info.soname.empty()) edits.push_back({"--set-soname", info.soname + ending});
    for (const auto& needed : info.needed) {
      if (renamed.contains(needed)) edits.push_back({"--replace-needed", needed, needed + ending});
    }
    // What it opens by name must not come from the baseline's folder in LD_LIBRARY_PATH.
    if (!info.runpath.empty() && !info.old_rpath) edits.push_back(search_path_edit(info.runpath, true));
    if (!edits.empty()) edit_elf(tree / name, edits);
  }
}

}  // namespace bld::finish
