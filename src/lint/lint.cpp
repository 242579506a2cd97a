#include "lint/lint.hpp"

#include <fmt/format.h>

#include "plan/draft.hpp"
#include "plan/reading.hpp"
#include "plan/spec_reader.hpp"
#include "rpmspec/commands.hpp"
#include "rpmspec/defaults.hpp"
#include "rpmspec/pasted.hpp"
#include "rpmspec/prep.hpp"
#include "rpmspec/syntax.hpp"

namespace bld::lint {
namespace {

using plan::Draft;
using plan::SpecReader;

bool downloads(const Strings& command) {
  const std::string program = fs::path(command[0]).filename();
  if (program == "curl" || program == "wget") return !contains(command, "--version");
  const std::string verb = command.size() > 1 ? command[1] : "";
  if (program == "git") return contains(words("clone fetch pull ls-remote"), verb) || contains(command, "--init");
  if (program == "svn") return contains(words("co checkout export"), verb);
  // A continued line may still get its --no-index.
  return (program == "pip" || program == "pip3") && (verb == "download" || verb == "install") &&
         !contains(command, "--no-index") && command.back() != "\\";
}

bool edits_in_place(const Strings& command) {
  if (command[0] != "sed" && command[0] != "perl") return false;
  const char* other_flags = command[0] == "sed" ? "Ernsz" : "0alnpw";
  return std::ranges::any_of(command, [&](const std::string& word) {
    const size_t letter = word.find_first_not_of(other_flags, 1);
    return word.starts_with("--in-place") || (word[0] == '-' && letter != std::string::npos && word[letter] == 'i');
  });
}

// From its # to the end of the line, or to a %dnl, after which nothing expands.
std::string_view comment_in(std::string_view line) {
  line = trim(line.substr(0, line.find("%dnl")));
  return line.starts_with('#') ? line : line.substr(std::min({line.find(" #"), line.find("\t#"), line.size()}));
}

// The first macro of a URL. %20 is an escape.
std::string_view macro_in_url(std::string_view url) {
  for (size_t at = 0; (at = url.find('%')) != rpmspec::kNowhere;) {
    url.remove_prefix(at + 1);
    if (url.size() >= 2 && url.substr(0, 2).find_first_not_of("0123456789abcdefABCDEF") == rpmspec::kNowhere) continue;
    return {url.data() - 1, std::min(rpmspec::reference_length(url), url.size()) + 1};
  }
  return {};
}

bool names_a_commit(const std::string& url) {
  return url.starts_with("git") && std::ranges::any_of(words(url, "/&=?"), [](const std::string& part) {
           return part.size() == 40 && is_hex(part);
         });
}

class Linter {
 public:
  explicit Linter(const Draft& draft) : draft_(draft), text_(*draft.text) {}

  void check_text() {
    for (const auto& part : text_.parts) {
      rpmspec::HereDocument here_document;
      int depth = 0;
      for (const rpmspec::Line& line : part.file->lines) {
        const std::string_view content = trim(line.text);
        depth += static_cast<int>(content.starts_with("%if")) - static_cast<int>(content.starts_with("%endif"));
        check_comment(line);
        if (here_document.take(line.text)) continue;
        if (rpmspec::has_broken_continuation(line.text)) {
          warn("broken-continuation", line, "", std::string(rpmspec::kBrokenContinuation), "delete the blanks");
        }
        if (content.starts_with("##")) check_directive(line, depth > 0);
        if (const auto pasted = rpmspec::find_pasted(line.text); pasted && !content.starts_with('#')) {
          problems.push_back(
              {"pasted-character", text_.locate(pasted->error(), line, line.text.substr(pasted->offset))});
        }
      }
    }
  }

  void check_header(const PinTest& is_pinned) {
    for (const auto* list : {&draft_.header.run_requires, &draft_.header.build_requires}) {
      for (const rpmspec::Requirement& requirement : *list) check_spilled_comment(*requirement.line);
    }
    for (const auto* tags : {&draft_.header.sources, &draft_.header.patches}) {
      const bool patches = tags == &draft_.header.patches;
      for (const Source& source : patches ? draft_.package.patches : draft_.package.sources) {
        if (!source.local.empty()) continue;
        const rpmspec::Line& line = *std::ranges::find(*tags, source.number, &rpmspec::SourceTag::number)->line;
        if (const std::string_view macro = macro_in_url(source.url); !macro.empty()) {
          warn("unexpanded-macro", line, macro, fmt::format("{} is not defined, and stays in the URL", macro),
               nearest_macro(macro, "define it, here or with --define"));
        }
        if (!source.sha256.empty() || source.optional || names_a_commit(source.url) || is_pinned(source)) continue;
        const std::string lock = fmt::format("run 'bld lock {}'", text_.name);
        warn("missing-digest", line, "", fmt::format("{} has no digest", source.url),
             patches ? lock : fmt::format("add '## SHA256 {} HEX', or {}", source.number, lock));
      }
    }
  }

  void check_scripts(const SpecReader& reader, trace::Shell& shell) {
    const rpmspec::Line* previous = nullptr;
    bool continued = false;
    const auto watcher = [&](rpmspec::Section section, std::string_view text, const rpmspec::Line& line,
                             bool is_command) {
      const bool further = std::exchange(previous, &line) == &line;
      if (section == rpmspec::Section::kOther || trim(text).starts_with('#')) return;
      if (further && is_command && !trim(text).empty()) check_spilled_comment(line);
      check_macros(text, line);
      if (is_command && !std::exchange(continued, text.ends_with('\\'))) check_first_word(text, line);
      if (is_command) check_commands(section, text, line);
    };
    try {
      if (reader.rehearse(draft_, watcher, shell).network) {
        std::erase_if(problems, [](const Problem& problem) { return problem.rule == "network"; });
      }
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::kUsage) throw;
      problems.push_back({std::string(kErrorRule), error});
    }
  }

  std::vector<Problem> problems;

 private:
  void warn(const char* rule, const rpmspec::Line& line, std::string_view word, const std::string& message,
            const std::string& hint) {
    problems.push_back({rule, text_.locate(Error::usage(message).hint(hint), line, word)});
  }

  std::string nearest_macro(std::string_view written, const std::string& otherwise) const {
    Strings known = rpmspec::default_macros().names();
    append(known, words("pkgname pkgversion pkginstroot pkgrel realversion cmsroot instroot cmsplatf makeprocesses "
                        "selected_microarch _builddir _sourcedir"));
    for (const gpu::Kind* kind : gpu::kinds()) known.push_back(kind->archs_macro);
    for (const rpmspec::Line* line : text_.lines) {
      const auto [keyword, rest] = rpmspec::first_word(line->text);
      if (keyword == "%define" || keyword == "%global") known.emplace_back(rpmspec::leading_name(rest));
    }
    const std::string name = join(words(written, "%{}"), "");
    std::erase(known, name);
    const std::string nearest = did_you_mean(name, known);
    return nearest.empty() ? otherwise : nearest;
  }

  void check_comment(const rpmspec::Line& line) {
    const std::string comment = replace_all(replace_all(comment_in(line.text), "%%", ""), "\t", " ");
    for (const std::string word : {"%define", "%global", "%undefine"}) {
      if (!has_text(comment, word + " ")) continue;
      warn("define-in-comment", line, word, fmt::format("this {} takes effect, although it is in a comment", word),
           fmt::format("write %{} or start the line with %dnl", word));
    }
  }

  // For a line that gave more than itself.
  void check_spilled_comment(const rpmspec::Line& line) {
    const std::string_view comment = comment_in(line.text);
    const size_t first = line.text.find('%');
    if (!has_text(comment, "%") || line.text.data() + first < comment.data()) return;
    warn("macro-in-comment", line, "%", "this macro expands to several lines, and only the first is a comment",
         "write its % as %%, or start the line with %dnl");
  }

  void check_directive(const rpmspec::Line& line, bool conditional) {
    const auto [name, argument] = rpmspec::first_word(trim(line.text).substr(2));
    if (const auto misread = rpmspec::misread_directive(line.text)) {
      warn("unknown-directive", line, name, misread->problem,
           misread->cure.empty() ? "if it is a comment, start it with one #" : misread->cure);
    } else if (contains(rpmspec::kPlainDirectives, name) && conditional && name != "INCLUDE") {
      warn("directive-in-if", line, name, fmt::format("## {} applies whether or not its %if holds", name),
           "move it out of the %if");
    } else if (name == "INITENV" && !contains(rpmspec::env_verbs(), rpmspec::first_word(argument).first)) {
      warn("unknown-directive", line, name, "this INITENV has no verb, and does nothing", "add +PATH, SET or SETV");
    }
  }

  void check_macros(std::string_view text, const rpmspec::Line& line) {
    for (size_t at = 0; (at = text.find("%{")) != rpmspec::kNowhere;) {
      text.remove_prefix(at + 2);
      const std::string_view name = rpmspec::leading_name(text);
      const std::string written = fmt::format("%{{{}}}", name);
      if (name.empty() || !text.substr(name.size()).starts_with('}') || has_text(line.text, "%%")) continue;
      warn("unexpanded-macro", line, written, fmt::format("{} is not defined, and stays in the script", written),
           nearest_macro(written, "define it, or write %" + written + " if the text is meant"));
    }
  }

  // bash takes a command that starts with % for a job, and says "fg: no job control".
  void check_first_word(std::string_view text, const rpmspec::Line& line) {
    const std::string_view word = rpmspec::first_word(text).first;
    if (word.size() < 3 || word[0] != '%' || rpmspec::leading_name(word.substr(1)) != word.substr(1)) return;
    if (rpmspec::PrepScript::is_command(text) || has_text(line.text, "%%")) return;
    warn("unexpanded-macro", line, word, fmt::format("{} is neither a macro nor the start of a section", word),
         "a section starts in the first column, in lower case; rpm's own macros, such as %configure, are not defined");
  }

  void check_commands(rpmspec::Section section, std::string_view text, const rpmspec::Line& line) {
    if (rpmspec::is_dependency_tag(text)) {
      return warn("tag-in-section", line, "", "a dependency in a section has no effect",
                  "move it above the first section");
    }
    for (const Strings& command : rpmspec::commands_in(text)) {
      if (downloads(command) && !(plan::can_download(section) && plan::plain_download(command))) {
        warn("network", line, command[0], fmt::format("{} needs the network, which a build does not have", command[0]),
             "make the download a Source, or add '## NETWORK'");
      }
      if (section <= rpmspec::Section::kBuild && edits_in_place(command)) {
        warn("bare-sed", line, command[0], command[0] + " -i does not fail when its pattern is gone",
             "'## SED GLOB EXPRESSION' fails the build if it changes no file");
      }
    }
  }

  const Draft& draft_;
  const rpmspec::SpecText& text_;
};

}  // namespace

const Strings& warning_rules() {
  static const Strings rules = words(
      "bare-sed broken-continuation define-in-comment directive-in-if macro-in-comment missing-digest network "
      "pasted-character tag-in-section unexpanded-macro unknown-directive unknown-package");
  return rules;
}

std::vector<Problem> find_problems(plan::Planner& planner, const Strings& targets, const PinTest& is_pinned) {
  std::vector<Problem> problems;
  trace::Shell shell(plan::planning_box(planner.platform(), planner.settings()));
  const auto faults = planner.survey(targets, [&](const Draft& draft, const SpecReader& reader) {
    Linter linter(draft);
    linter.check_text();
    linter.check_header(is_pinned);
    linter.check_scripts(reader, shell);
    append(problems, linter.problems);
  });
  for (const Error& error : faults.errors) problems.push_back({std::string(kErrorRule), error});
  for (const Error& error : faults.unknown_packages) problems.push_back({"unknown-package", error});

  const auto key = [](const Problem& problem) {
    const Place& place = problem.detail.place();
    return std::tuple(std::string_view(place.file), place.line, place.column, std::string_view(problem.detail.what()));
  };
  std::ranges::stable_sort(problems, {}, key);
  const auto same = [&](const Problem& a, const Problem& b) { return key(a) == key(b); };
  problems.erase(std::unique(problems.begin(), problems.end(), same), problems.end());
  return problems;
}

}  // namespace bld::lint
