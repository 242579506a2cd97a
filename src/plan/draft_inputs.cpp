#include "plan/draft_inputs.hpp"

#include "rpmspec/scripts.hpp"

namespace bld::plan {

bool names_spec_folder(const HashInputs& inputs, const fs::path& folder) {
  return std::ranges::any_of(inputs, [&](const HashInput& input) {
    // That macro is an input of every spec which can compute a name.
    return input.label != "macro cmsdist_directory" &&
           (has_text(input.value, "cmsdist_directory") || has_text(input.value, folder.native()));
  });
}

std::string without_folders(std::string text, const std::vector<fs::path>& spec_folders) {
  const auto is_named = [&](const fs::path& folder) { return has_text(text, folder.native()); };
  if (std::ranges::none_of(spec_folders, is_named)) return text;
  // The longest first, since one may lie in another.
  Strings folders(spec_folders.begin(), spec_folders.end());
  std::ranges::sort(folders, std::greater<>());
  for (const auto& folder : folders) {
    if (has_text(text, folder)) text = replace_all(text, folder, "%{cmsdist_directory}");
  }
  return text;
}

HashInputs spec_inputs(const std::vector<const rpmspec::SpecText*>& texts,
                       const std::vector<DirectiveSetting>& directives, const rpmspec::MacroTable& table,
                       const Strings& lazy_names, const Strings& answers, const std::vector<fs::path>& spec_folders) {
  HashInputs inputs;
  rpmspec::References in_settings;
  std::vector<const rpmspec::References*> references{&rpmspec::implied_references(), &in_settings};
  for (const rpmspec::SpecText* text : texts) {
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

  for (HashInput& macro : rpmspec::reachable_macros(references, table, lazy_names)) {
    inputs.push_back({std::move(macro.label), without_folders(std::move(macro.value), spec_folders)});
  }
  for (size_t index = 0; index < answers.size(); ++index) {
    inputs.push_back({"shell output " + std::to_string(index + 1), without_folders(answers[index], spec_folders)});
  }
  return inputs;
}

}  // namespace bld::plan
