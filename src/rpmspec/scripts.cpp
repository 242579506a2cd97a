#include "rpmspec/scripts.hpp"

#include <fmt/format.h>

#include <map>

#include "rpmspec/prep.hpp"
#include "rpmspec/syntax.hpp"

namespace bld::rpmspec {
namespace {

constexpr std::string_view kDefaultBuild = "./configure --prefix=%{shescape:%{pkginstroot}}\nmake\n";
constexpr std::string_view kDefaultInstall = "make install\n";
constexpr std::string_view kSectionStart = "%{?cmsdist_package_initenv:%{cmsdist_package_initenv}\n}";
// strip fails on the scripts among the programs, which does not fail find.
constexpr std::string_view kInstallEnd =
    "%{!?keep_pkgconfig:rm -rf %{shescape:%{pkginstroot}}/lib/pkgconfig\n}"
    "%{!?keep_archives:bld_drop_archives %{shescape:%{pkginstroot}}\n}"
    "%{?strip_files:for x in %{strip_files}\n"
    "do [ ! -e \"$x\" ] || find \"$x\" -type f -perm -a+x -exec %{strip} {} ';'; done\n}"
    "%{?drop_files:for x in %{drop_files}\ndo rm -rf \"$x\"; done\n}";
constexpr std::string_view kAutoDependencies = "%{?auto_dependencies}";

class RecipeWriter {
 public:
  RecipeWriter(const SpecText& text, Expander& expander, Header header, const std::vector<DirectiveSetting>& settings)
      : text_(text), expander_(expander), settings_(settings), header_(std::move(header)), stream_(text, expander) {}

  Recipe write(const LineWatcher& watcher) {
    const std::optional<Section> first = header_.read(text_, stream_, expander_, settings_);
    header_.add_settings(expander_, settings_);
    if (first) text_.at(stream_.line(), "%", [&] { enter(*first, stream_.text()); });
    while (first && stream_.next()) {
      if (const auto section = section_started(stream_.text())) {
        text_.at(stream_.line(), "%", [&] { enter(*section, stream_.text()); });
      } else {
        text_.at(stream_.line(), first_word(stream_.text()).first, [&] { add_line(watcher); });
      }
    }
    text_.at(*text_.title, "", [&] { finish(); });
    return std::move(recipe_);
  }

 private:
  std::string& script(Section section) {
    switch (section) {
      case Section::kPrep:
        return recipe_.prep;
      case Section::kBuild:
        return recipe_.build;
      case Section::kInstall:
        return recipe_.install;
      case Section::kCheck:
        return recipe_.check;
      case Section::kPost:
        return recipe_.post;
      default:
        return is_description_ ? header_.about.description : unused_;
    }
  }

  void enter(Section section, std::string_view opening_line = {}) {
    if (section_ == Section::kInstall) text_.at(*text_.title, "", [&] { end_install(); });
    section_ = section;
    is_description_ = trim(opening_line) == "%description";
    here_document_ = {};
    starts_.emplace(section, section < Section::kPost ? expander_.expand(kSectionStart) : "");
  }

  void add_line(const LineWatcher& watcher) {
    const std::string_view line = stream_.text();
    const bool is_text = here_document_.take(line);
    if (watcher) watcher(section_, line, stream_.line(), !is_text);
    if (is_text) {
      // With blanks after the word that ends it, bash would take the rest of the section for text.
      const size_t end = here_document_.is_open() ? line.size() : line.find_last_not_of(" \t") + 1;
      script(section_).append(line.substr(0, end)).push_back('\n');
      return;
    }
    auto& edits = header_.directives.edits;
    const size_t known_edits = edits.size();
    if (header_.directives.take(text_, stream_, settings_)) {
      if (section_ != Section::kPrep || edits.size() == known_edits) return;
      prep_.add_edit(edits.back());
      edits.pop_back();
      return;
    }
    // An imported file's tags land in the last section of the spec, where cmsBuild deletes them.
    if (is_dependency_tag(line)) return;
    if (section_ == Section::kPrep) return prep_.add_line(line);
    if (PrepScript::is_command(line)) throw Error::usage(fmt::format("{} belongs in %prep", first_word(line).first));
    script(section_).append(line).push_back('\n');
  }

  // What the macros hold at the end of %install decides the clean-up and the environment.
  void end_install() {
    recipe_.clean_up = expander_.expand(kInstallEnd);
    recipe_.auto_dependencies =
        text_.find("NO_AUTO_DEPENDENCY") == nullptr && expander_.expand(kAutoDependencies) != "no";
    Strings warnings;
    recipe_.env.clear();
    for (const auto& entry : read_env_steps(text_, warnings)) {
      const EnvStep& step = entry.first;
      text_.at(*entry.second, "INITENV", [&] {
        recipe_.env.push_back(
            {step.verb, expander_.expand(step.variable), std::string(trim(expander_.expand(step.value)))});
        const std::string& variable = recipe_.env.back().variable;
        if (step.verb.starts_with("CMD") || step.verb.starts_with("ALIAS")) return;
        if (variable.empty() || leading_name(variable) != variable || is_digit(variable[0])) {
          throw Error::usage(fmt::format("'{}' is not the name of a variable", variable));
        }
      });
    }
  }

  void finish() {
    const auto lacks = [&](Section section) {
      if (starts_.contains(section)) return false;
      enter(section);
      return true;
    };
    if (lacks(Section::kPrep)) prep_.add_line("%setup");
    if (lacks(Section::kBuild)) recipe_.build = expander_.expand(kDefaultBuild);
    if (lacks(Section::kInstall)) recipe_.install = kDefaultInstall;
    recipe_.about = header_.about;
    recipe_.about.description = trim(header_.about.description);
    enter(Section::kOther);
    prep_.finish(header_.directives.edits);

    const PlainDirective* condition = text_.find("BUILDIF");
    for (const auto& [section, start] : starts_) {
      const bool guarded = condition != nullptr && section != Section::kPrep;
      const std::string guard = guarded ? expander_.expand(condition->text.argument) + " || exit 0\n" : "";
      const bool cleans_up = section == Section::kInstall && !recipe_.clean_up.empty();
      script(section) = has_commands(script(section)) || cleans_up ? guard + start + script(section) : "";
    }
    const Directives& directives = header_.directives;
    recipe_.drop_flags = directives.drop_flags;
    recipe_.dispatches = directives.dispatches;
    recipe_.expect = directives.expect;
    recipe_.bench = directives.bench;
    recipe_.results = directives.results;
    recipe_.tolerance = directives.tolerance;
    if (recipe_.tolerance.given && recipe_.results.empty()) {
      throw Error::usage("## TOLERANCE has no result to judge").hint("add '## RESULTS COMMAND'");
    }
    recipe_.debug_info = directives.debug_info;
    recipe_.network = directives.network;
    recipe_.mixes_levels = directives.mixes_levels;
  }

  const SpecText& text_;
  Expander& expander_;
  const std::vector<DirectiveSetting>& settings_;
  Header header_;
  Stream stream_;
  Recipe recipe_;
  PrepScript prep_{header_, expander_, recipe_};
  Section section_ = Section::kHeader;
  bool is_description_ = false;
  HereDocument here_document_;
  std::map<Section, std::string> starts_;  // of the sections entered so far
  std::string unused_;
};

}  // namespace

Recipe expand_recipe(const SpecText& text, Expander& expander, Header header,
                     const std::vector<DirectiveSetting>& settings, const LineWatcher& watcher) {
  return RecipeWriter(text, expander, std::move(header), settings).write(watcher);
}

const References& implied_references() {
  static const References references = [] {
    References all;
    for (const auto text : {kDefaultBuild, kSectionStart, kInstallEnd, kAutoDependencies}) all.scan(text);
    all.scan("%{_target_cpu} %{_target_os} %{pkgname} %{realversion}");
    return all;
  }();
  return references;
}

const Strings& env_verbs() {
  static const Strings verbs = words("+PATH SET SETV UNSET CMD CMD_SH CMD_CSH ALIAS ALIAS_SH ALIAS_CSH");
  return verbs;
}

std::vector<std::pair<EnvStep, const Line*>> read_env_steps(const SpecText& text, Strings& warnings) {
  const Strings& verbs = env_verbs();
  std::vector<std::pair<EnvStep, const Line*>> steps;
  for (const auto& [directive, line] : text.directives) {
    if (directive.name != "INITENV") continue;
    const auto [verb, rest] = first_word(directive.argument);
    const auto [variable, value] = first_word(rest);
    if (contains(verbs, verb)) {
      if (variable.empty()) throw text.locate(Error::usage("expected '## INITENV VERB VARIABLE VALUE'"), *line, verb);
      steps.push_back({{std::string(verb), std::string(variable), std::string(value)}, line});
    } else if (value.empty()) {
      // Spec trees hold such lines, since cmsBuild passes over them.
      warnings.push_back(line->place().str() + ": this INITENV has no verb, and does nothing");
    } else {
      throw text.locate(
          Error::usage(fmt::format("unknown INITENV verb '{}'", verb)).hint("the verbs are " + join(verbs, ", ")),
          *line, verb);
    }
  }
  return steps;
}

bool is_dependency_tag(std::string_view line) {
  if (line.starts_with("Build")) line.remove_prefix(5);
  return line.starts_with("Requires: ") || line.starts_with("Requires:\t");
}

bool HereDocument::take(std::string_view line) {
  if (!end_.empty()) {
    if (trim(line) == end_) end_.clear();
    return true;
  }
  const size_t at = line.find("<<");
  if (at == kNowhere || trim(line).starts_with('#') || has_text(line.substr(0, at), "((")) return false;
  const std::string_view rest = line.substr(std::min(line.find_first_not_of("- \t\\'\"", at + 2), line.size()));
  // An odd number of quotes before it means that the << is itself quoted.
  const auto quotes = std::count_if(line.begin(), line.begin() + at, [](char c) { return c == '"' || c == '\''; });
  if (quotes % 2 == 0) end_ = rest.substr(0, rest.find_first_of(" \t'\"<>|;&)"));
  return false;
}

}  // namespace bld::rpmspec
