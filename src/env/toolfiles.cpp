#include "env/toolfiles.hpp"

#include <fmt/format.h>

#include "env/package_steps.hpp"
#include "gpu/kind.hpp"
#include "isa/level.hpp"
#include "os/files.hpp"

namespace bld::env {
namespace {

using Templates = std::map<std::string, std::string>;

const char* const kLevelTemplate = "vectorized.tmpl";

// Replaces each @NAME@ with what `value_of` gives for the name and its offset.
std::string fill_placeholders(std::string_view text, auto&& value_of) {
  std::string result;
  for (size_t at = 0; at < text.size();) {
    const size_t end = text[at] == '@' ? text.find('@', at + 1) : std::string_view::npos;
    if (end != std::string_view::npos && is_variable_name(text.substr(at + 1, end - at - 1))) {
      result += value_of(std::string(text.substr(at + 1, end - at - 1)), at);
      at = end + 1;
    } else {
      result += text[at++];
    }
  }
  return result;
}

Error at_placeholder(const Error& error, const fs::path& file, const std::string& text, size_t at) {
  const Strings before = split(text.substr(0, at), '\n');
  return error.at({file, static_cast<int>(before.size()), static_cast<int>(before.back().size() + 1)},
                  lines(text)[before.size() - 1]);
}

std::string read_template(const fs::path& file) {
  std::string text = os::read_file(file);
  parse_cpu_rules(text, file);
  const Strings known{"TOOL_ROOT",          "TOOL_VERSION",           "TOOL_LEVEL_LIBDIRS",
                      "TOOL_VECTORIZATION", "TOOL_VECTORIZATION_KEY", "TOOL_BASE",
                      "TOOL_REALVERSION",   "TOOL_FILENAME"};
  fill_placeholders(text, [&](const std::string& name, size_t at) {
    if (!name.starts_with("TOOL_") || contains(known, name)) return "";
    throw at_placeholder(Error::usage("unknown placeholder @{}@", name), file, text, at)
        .hint("the TOOL_ placeholders are " + join(known, ", "));
  });
  return text;
}

Templates read_templates(const fs::path& folder, const std::string& name) {
  Templates templates;
  std::error_code ignored;
  if (fs::is_regular_file(folder / (name + ".xml"), ignored)) {
    templates[name + ".xml"] = read_template(folder / (name + ".xml"));
  }
  if (!fs::is_directory(folder / name, ignored)) return templates;
  for (const fs::path path : os::list_tree(folder / name)) {
    const std::string file_name = path.filename();
    if (file_name.starts_with('.') || (path.extension() != ".xml" && file_name != kLevelTemplate)) continue;
    templates.emplace(file_name, read_template(folder / name / path));
  }
  return templates;
}

std::string level_libdir_element(const Manifest& package, const fs::path& prefix, const Artifact& artifact) {
  const Strings folders = main_library_dirs(artifact);
  const fs::path folder = package.tree(prefix, artifact.level) / (folders.empty() ? "lib" : folders.back());
  return fmt::format(R"(<environment name="{}_LIBDIR" default="{}"/>)", variable_stem(artifact.level),
                     xml_escape(folder.string()));
}

// The placeholders' values, as XML.
Macros placeholder_values(const Manifest& package, const fs::path& root, const Artifact& artifact) {
  const fs::path prefix = root / package.directory();
  Macros values{{"OS_RUNTIME_LDPATH_NAME", "LD_LIBRARY_PATH"},
                {"OS_LIB64DIR", "lib64"},
                {"COMPILER_CXXFLAGS", march_flags_in(artifact.flags, artifact.level)}};
  for (const gpu::Kind* kind : gpu::kinds()) {
    const Strings archs = kind->own(package.gpu_archs);
    if (!archs.empty()) values[variable_stem(kind->key) + "_FLAGS"] = kind->arch_flags(archs);
  }
  for (const Dependency& dependency : package.dependencies) {
    const std::string stem = variable_stem(dependency.name);
    values[stem + "_ROOT"] =
        dependency.directory.empty() ? dependency.system_prefix : (root / dependency.directory).string();
    values[stem + "_VERSION"] = dependency.version;
  }
  for (const Step& step : package_steps(package, {Audience::Use::kProfile, std::nullopt, root, artifact.level})) {
    const Value value = step.value.is_literal() ? step.value : Value::parse(step.value.text(), values);
    if ((step.kind == Step::Kind::kSet || step.kind == Step::Kind::kExport) && value.is_literal()) {
      values[step.name] = value.text();
    }
  }
  values["TOOL_ROOT"] = values["TOOL_BASE"] = package.tree(prefix, artifact.level);
  values["TOOL_REALVERSION"] = package.version;
  values["TOOL_FILENAME"] = package.name;
  values["TOOL_VERSION"] = package.full_version;
  values["TOOL_VECTORIZATION"] = artifact.level;
  values["TOOL_VECTORIZATION_KEY"] = variable_stem(artifact.level);
  for (auto& entry : values) entry.second = xml_escape(entry.second);

  Strings elements;
  for (const Artifact& variant : package.variants) elements.push_back(level_libdir_element(package, prefix, variant));
  values["TOOL_LEVEL_LIBDIRS"] = join(elements, "\n    ");
  return values;
}

// Later toolfiles of cmsdist leave the name, the version and the path to whoever installs them.
std::string with_attributes(std::string text) {
  const size_t start = text.find("<tool");
  const size_t end = text.find('>', start);
  if (end == std::string::npos) return text;
  const Strings given = words(text.substr(start, end - start), " \t\r\n=");
  // An empty element without a revision is no tool of that kind.
  if (text[end - 1] == '/' && !contains(given, "revision")) return text;
  std::string added;
  if (!contains(given, "name")) added += R"( name="@TOOL_FILENAME@")";
  if (!contains(given, "version")) added += R"( version="@TOOL_VERSION@")";
  if (!contains(given, "path") && (!added.empty() || has_text(text, "$TOOL_BASE"))) added += R"( path="@TOOL_ROOT@")";
  return text.insert(start + std::string_view("<tool").size(), added);
}

// Only a manifest of format 1 can hold a placeholder without a value.
std::string fill_template(const std::string& text, Macros values, const fs::path& file) {
  values["TOOL_FILENAME"] = xml_escape(file.stem().string());
  Strings unknown;
  std::string result = fill_placeholders(with_attributes(text), [&](const std::string& name, size_t /*at*/) {
    if (values.contains(name)) return values.at(name);
    add_unique(unknown, name);
    return std::string();
  });
  if (!unknown.empty()) result += fmt::format("<!-- bld has no value for: {} -->\n", join(unknown, ", "));
  return result;
}

}  // namespace

Templates ToolfileTemplates::fillable(const Manifest& package, Strings* notes) const {
  if (texts.empty()) return {};
  Templates usable = texts;
  const Macros values = placeholder_values(package, "/root", package.variants.at(0));
  for (const auto& entry : texts) {
    const std::string& file = entry.first;
    fill_placeholders(entry.second, [&](const std::string& name, size_t at) {
      if (values.contains(name) || usable.erase(file) == 0) return "";
      const std::string problem = fmt::format("nothing fills the placeholder @{}@", name);
      if (of_cmsdist && notes != nullptr)
        notes->push_back(fmt::format("the prefix gets no toolfile {}: {}", file, problem));
      if (of_cmsdist) return "";
      throw at_placeholder(Error::usage(problem), folder / (os::is_present(folder / file) ? "" : package.name) / file,
                           entry.second, at)
          .hint(fmt::format("add the package that it names to Requires, or write '## INITENV SETV {} VALUE'", name));
    });
  }
  return usable;
}

ToolfileTemplates load_toolfile_templates(const Settings& settings, const Package& package) {
  std::vector<fs::path> folders = settings.toolfiles;
  std::vector<fs::path> trees = settings.specs;
  if (!package.spec_folder.empty()) add_unique(trees, package.spec_folder);
  for (const fs::path& tree : trees) folders.push_back(tree / "scram-tools.file/tools");
  for (const fs::path& folder : folders) {
    if (Templates templates = read_templates(folder, package.name); !templates.empty()) {
      return {std::move(templates), folder, !contains(settings.toolfiles, folder)};
    }
  }
  return {};
}

Templates fill_toolfiles(const Manifest& package, const fs::path& root) {
  Templates files;
  if (package.toolfiles.empty()) return files;
  const Macros baseline = placeholder_values(package, root, package.variants.at(0));
  bool names_levels = false;
  for (const auto& [name, text] : package.toolfiles) {
    if (name != kLevelTemplate) files[name] = fill_template(text, baseline, name);
    names_levels = names_levels || has_text(text, "@TOOL_LEVEL_LIBDIRS@");
  }
  // Otherwise each further level is a tool of its own, as in cmsdist.
  const auto level_template = package.toolfiles.find(kLevelTemplate);
  for (size_t i = 1; i < package.variants.size(); ++i) {
    const Artifact& artifact = package.variants[i];
    const std::string tool = package.name + "_" + artifact.level;
    if (level_template != package.toolfiles.end()) {
      files[tool + ".xml"] =
          fill_template(level_template->second, placeholder_values(package, root, artifact), tool + ".xml");
    } else if (!names_levels && !main_library_dirs(artifact).empty()) {
      files[tool + ".xml"] = fmt::format(
          "<tool name=\"{}\" version=\"{}\">\n  <client>\n    {}\n  </client>\n</tool>\n", xml_escape(tool),
          xml_escape(package.full_version), level_libdir_element(package, root / package.directory(), artifact));
    }
  }
  return files;
}

}  // namespace bld::env
