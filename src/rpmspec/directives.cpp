#include "rpmspec/directives.hpp"

#include <fmt/format.h>

#include <cmath>
#include "rpmspec/syntax.hpp"

namespace bld::rpmspec {
namespace {

struct DirectiveForm {
  std::string_view name;
  std::string_view arguments;
  size_t least;
  size_t most;
  bool in_header;
};

constexpr std::array<DirectiveForm, 16> kForms{{
    {"VECTORIZE", "", 0, 0, true},
    {"CUDA", "", 0, 0, true},
    {"ROCM", "", 0, 0, true},
    {"OPTION", "NAME DEFAULT TEXT", 2, kNowhere, true},
    {"SHA256", "N HEX", 2, 2, true},
    {"ALTERNATE", "N URL HEX", 3, 3, true},
    {"SED", "GLOB EXPRESSION", 2, kNowhere, false},
    {"DROP_FLAGS", "FLAG...", 0, kNowhere, false},
    {"DISPATCHES", "GLOB...", 0, kNowhere, false},
    {"EXPECT", "GLOB...", 0, kNowhere, false},
    {"NETWORK", "", 0, 0, false},
    {"MIXES_LEVELS", "", 0, 0, false},
    {"BENCH", "COMMAND", 1, kNowhere, false},
    {"RESULTS", "COMMAND", 1, kNowhere, false},
    {"TOLERANCE", "RELATIVE [ABSOLUTE]", 1, 2, false},
    {"DEBUG_INFO", "keep|strip|split", 1, 1, false},
}};

// Null for a comment, which "## CUDA is optional here" is too.
const DirectiveForm* find_form(const DirectiveText& directive) {
  for (const DirectiveForm& form : kForms) {
    if (form.name != directive.name) continue;
    return form.most > 0 || directive.argument.empty() || directive.argument.starts_with('#') ? &form : nullptr;
  }
  return nullptr;
}

Directives::Digest parse_digest(const Strings& given, const Place& place) {
  const auto source = parse_number(given[0]);
  if (!source) throw Error::usage(fmt::format("'{}' is not the number of a source", given[0]));
  const std::string digest = to_lower(given.back());
  if (!is_sha256(digest)) {
    throw Error::usage(fmt::format("'{}' is not a SHA-256 digest", given.back())).hint("a digest has 64 hex digits");
  }
  return {*source, digest, given.size() == 3 ? given[1] : "", place};
}

double parse_bound(const std::string& text) {
  char* end = nullptr;
  const double bound = std::strtod(text.c_str(), &end);
  if (*end == '\0' && bound >= 0 && std::isfinite(bound)) return bound;
  throw Error::usage(fmt::format("'{}' is no tolerance", text))
      .hint("write a number that is not negative, such as 1e-12");
}

// No sed command starts with a quote, so quotes around one can only be a habit from the shell.
std::string without_quotes(std::string_view text) {
  const bool quoted = text.size() >= 2 && (text[0] == '\'' || text[0] == '"') && text.back() == text[0];
  return std::string(quoted ? text.substr(1, text.size() - 2) : text);
}

// A default with blanks in it stands in quotes.
Option parse_option(std::string_view argument, const std::vector<Option>& earlier) {
  const auto [name, rest] = first_word(argument);
  if (leading_name(name) != name || is_digit(name[0]))
    throw Error::usage(fmt::format("'{}' is not a macro name", name)).hint("write '## OPTION NAME DEFAULT TEXT'");
  if (std::ranges::count(earlier, name, &Option::name) > 0)
    throw Error::usage(fmt::format("the option '{}' is declared twice", name));
  const size_t last = rest[0] == '"' || rest[0] == '\'' ? rest.find(rest[0], 1) : first_word(rest).first.size() - 1;
  if (last == kNowhere) throw Error::usage("the quote before the default is never closed");
  return {std::string(name), without_quotes(rest.substr(0, last + 1)), std::string(trim(rest.substr(last + 1)))};
}

// A comma inside a word may be a part of a file's name.
Strings without_last_commas(Strings list) {
  for (auto& word : list) word.erase(word.find_last_not_of(',') + 1);
  std::erase(list, "");
  return list;
}

Strings directive_names() {
  Strings names(kPlainDirectives.begin(), kPlainDirectives.end());
  for (const DirectiveForm& form : kForms) names.emplace_back(form.name);
  return names;
}

}  // namespace

Strings flag_words(std::string_view text) {
  Strings flags;
  for (const auto& word : without_last_commas(words(text))) {
    const bool whole = has_text(word, "=") || (word.starts_with("-W") && word.find(',') == 3);
    append(flags, whole ? Strings{word} : words(word, ","));
  }
  return flags;
}

std::optional<Misread> misread_directive(std::string_view line) {
  static const Strings known = directive_names();
  if (!trim(line).starts_with("##")) return std::nullopt;
  const auto [name, argument] = first_word(trim(line).substr(2));
  if (name.empty() || !is_letter(name[0]) || name.ends_with(':')) return std::nullopt;
  if (contains(known, name)) {
    if (parse_directive(contains(kPlainDirectives, name) ? line : trim(line))) return std::nullopt;
    return Misread{"this is read as a comment", fmt::format("start the line with '## {}'", name)};
  }
  // Prose is left alone, unless it is a directive in the wrong case.
  const bool capitals = name.size() > 3 && variable_stem(name) == name;
  const bool wrong_case = contains(known, variable_stem(name)) && (argument.empty() || to_lower(name) == name);
  if (!capitals && !wrong_case) return std::nullopt;
  return Misread{fmt::format("unknown directive '{}'", name), did_you_mean(name, known)};
}

bool is_header_directive(const DirectiveText& directive) {
  const DirectiveForm* form = find_form(directive);
  return form != nullptr && form->in_header;
}

bool Directives::add(const DirectiveText& directive, const Place& place) {
  const DirectiveForm* form = find_form(directive);
  if (form == nullptr) return false;
  const std::string_view name = directive.name;
  Strings given = words(directive.argument);
  if (name != "SED" && name != "BENCH" && name != "RESULTS" && name != "OPTION")
    given.erase(std::find(given.begin(), given.end(), "#"), given.end());
  const auto wrong = [&] { return Error::usage(fmt::format("expected '## {} {}'", name, form->arguments)); };
  if (form->most > 0 && (given.size() < form->least || given.size() > form->most)) throw wrong();

  ++count;
  if (name == "VECTORIZE") vectorize = true;
  if (name == "CUDA" || name == "ROCM") add_unique(gpus, to_lower(name));
  std::ranges::sort(gpus);
  if (name == "NETWORK") network = true;
  if (name == "MIXES_LEVELS") mixes_levels = true;
  if (name == "SHA256" || name == "ALTERNATE") digests.push_back(parse_digest(given, place));
  if (name == "SED") {
    edits.push_back({without_quotes(given[0]), without_quotes(first_word(directive.argument).second), place});
  }
  if (name == "OPTION") options.push_back(parse_option(directive.argument, options));
  if (name == "DROP_FLAGS") append(drop_flags, flag_words(join(given, " ")));
  if (name == "DISPATCHES") append(dispatches, without_last_commas(given));
  if (name == "EXPECT") append(expect, without_last_commas(given));
  if (name == "BENCH") bench.emplace_back(directive.argument);
  if (name == "RESULTS") results.emplace_back(directive.argument);
  if (name == "TOLERANCE") tolerance = {true, parse_bound(given[0]), given.size() > 1 ? parse_bound(given[1]) : 0};
  if (name == "DEBUG_INFO") {
    if (given[0] != "keep" && given[0] != "strip" && given[0] != "split") throw wrong();
    debug_info = given[0] == "keep" ? DebugInfo::kKeep : given[0] == "strip" ? DebugInfo::kStrip : DebugInfo::kSplit;
  }
  return true;
}

bool Directives::take(const SpecText& text, const Stream& stream, const std::vector<DirectiveSetting>& settings) {
  const auto directive = parse_directive(trim(stream.text()));
  if (!directive || find_form(*directive) == nullptr) return false;
  const auto cancels = [&](const DirectiveSetting& other) { return !other.enabled && other.name == directive->name; };
  if (std::ranges::any_of(settings, cancels)) return true;
  return text.at(stream.line(), directive->name, [&] { return add(*directive, stream.line().place()); });
}

}  // namespace bld::rpmspec
