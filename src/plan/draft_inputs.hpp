#pragma once

#include "model/settings.hpp"
#include "rpmspec/text.hpp"

namespace bld::plan {

// A spec's own part of the hash: its files, its directives in build.yaml, the macros of `table` that these can
// reach, and the answers that its header got from the machine.
HashInputs spec_inputs(const std::vector<const rpmspec::SpecText*>& texts,
                       const std::vector<DirectiveSetting>& directives, const rpmspec::MacroTable& table,
                       const Strings& lazy_names, const Strings& answers, const std::vector<fs::path>& spec_folders);

// Whether those inputs name %{cmsdist_directory}, or spell out a spec folder.
bool names_spec_folder(const HashInputs& inputs, const fs::path& folder);

// The text with a fixed word for each spec folder, so that a checkout hashes alike wherever it lies.
std::string without_folders(std::string text, const std::vector<fs::path>& spec_folders);

}  // namespace bld::plan
