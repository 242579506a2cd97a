#include "plan/draft_inputs.hpp"

#include "spec/scripts.hpp"

namespace bld::plan {
namespace {

// A script may use files of the spec folder that no tag names, as in %{cmsdist_directory}/tools/run.
Strings files_named_in(std::string_view text, const fs::path& folder) {
  constexpr std::string_view kMacro = "cmsdist_directory";
  Strings names;
  for (size_t at = 0; (at = text.find(kMacro)) != std::string_view::npos;) {
    text.remove_prefix(at + kMacro.size());
    if (text.starts_with('}')) text.remove_prefix(1);
    if (text.starts_with('"') || text.starts_with('\'')) text.remove_prefix(1);
    if (!text.starts_with('/')) continue;
    std::string name(text.substr(1, text.find_first_of(" \t\n\"'`;|&<>()}%$*?[{") - 1));
    // Of a computed name, the folder is all that is known.
    if (name.size() + 1 < text.size() && has_text("%$*?[{", text.substr(name.size() + 1, 1)))
      name = fs::path(name).parent_path();
    if (name.empty() || !spec::stays_inside(name) || !os::is_present(folder / name)) continue;
    add_unique(names, name);
  }
  return names;
}

}  // namespace

fs::path named_folder(const spec::SpecText& text, const std::vector<fs::path>& spec_folders) {
  const auto files_in = [&](const fs::path& folder) {
    size_t count = 0;
    for (const auto& part : text.parts) {
      if (part.file->references.names.contains("cmsdist_directory"))
        count += files_named_in(part.file->text, folder).size();
    }
    return count;
  };
  const fs::path* best = &text.folder;
  for (const fs::path& folder : spec_folders) {
    if (files_in(folder) > files_in(*best)) best = &folder;
  }
  return *best;
}

std::string without_folders(std::string text, const std::vector<fs::path>& spec_folders) {
  const auto is_named = [&](const fs::path& folder) { return has_text(text, folder.native()); };
  if (std::none_of(spec_folders.begin(), spec_folders.end(), is_named)) return text;
  // The longest first, since one may lie in another.
  Strings folders(spec_folders.begin(), spec_folders.end());
  std::sort(folders.begin(), folders.end(), std::greater<>());
  for (const auto& folder : folders) {
    if (has_text(text, folder)) text = replace_all(text, folder, "%{cmsdist_directory}");
  }
  return text;
}

HashInputs spec_inputs(const std::vector<const spec::SpecText*>& texts, const std::vector<DirectiveSetting>& directives,
                       const spec::MacroTable& table, const Strings& lazy_names, const Strings& answers,
                       const std::vector<fs::path>& spec_folders) {
  HashInputs inputs;
  spec::References in_settings;
  std::vector<const spec::References*> references{&spec::implied_references(), &in_settings};
  for (const spec::SpecText* text : texts) {
    for (const auto& part : text->parts) {
      inputs.push_back({"file " + part.file->name, without_folders(part.file->text, spec_folders)});
      references.push_back(&part.file->references);
    }
  }
  Strings settings;
  for (const DirectiveSetting& directive : directives) {
    // It only adds variants, each with a key of its own.
    if (directive.name == "VECTORIZE") continue;
    settings.push_back(directive.name + " " + (directive.enabled ? directive.argument : "false"));
    in_settings.scan(directive.argument);
  }
  if (!settings.empty()) inputs.push_back({"directives in build.yaml", join(settings, "\n")});

  bool names_folder = false;
  for (HashInput& macro : spec::reachable_macros(references, table, lazy_names)) {
    names_folder = names_folder || macro.label == "macro cmsdist_directory";
    inputs.push_back({std::move(macro.label), without_folders(std::move(macro.value), spec_folders)});
  }
  if (names_folder) {
    const fs::path& folder = texts[0]->folder;
    for (const HashInput& input : HashInputs(inputs)) {
      for (const auto& name : files_named_in(input.value, folder)) {
        add_unique(inputs, HashInput{"content of " + name, os::sha256_tree(folder / name)});
      }
    }
  }
  for (size_t index = 0; index < answers.size(); ++index) {
    inputs.push_back({"shell output " + std::to_string(index + 1), without_folders(answers[index], spec_folders)});
  }
  return inputs;
}

}  // namespace bld::plan
