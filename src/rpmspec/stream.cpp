#include "rpmspec/stream.hpp"

#include <fmt/format.h>

#include "rpmspec/expression.hpp"
#include "rpmspec/syntax.hpp"

namespace bld::rpmspec {
namespace {

constexpr std::array<std::string_view, 10> kConditionals{"if",   "ifarch",   "ifnarch", "ifos", "ifnos",
                                                         "elif", "elifarch", "elifos",  "else", "endif"};

// The keyword of a conditional line, or nothing.
std::string_view conditional_keyword(std::string_view line) {
  line = trim(line);
  if (!line.starts_with("%i") && !line.starts_with("%e")) return {};
  const std::string_view word = leading_name(line.substr(1));
  return contains(kConditionals, word) ? word : std::string_view();
}

}  // namespace

bool Stream::next() {
  while (true) {
    while (pending_.empty() && next_ < spec_.lines.size()) read_group();
    if (pending_.empty()) break;
    text_ = pending_.substr(0, pending_.find('\n'));
    const bool ended = text_.size() < pending_.size();
    pending_.remove_prefix(text_.size() + (ended ? 1 : 0));
    line_ = spec_.lines[std::min(source_++, next_ - 1)];
    // The blanks before a %define are no line.
    if (!take_conditional() && active() && (ended || !trim(text_).empty())) return true;
  }
  if (!branches_.empty()) throw spec_.locate(Error::usage("this %if has no %endif"), *branches_.back().opened, "%");
  return false;
}

void Stream::read_group() {
  source_ = next_;
  group_.clear();
  OpenBrackets open;
  const Line* opener = nullptr;
  for (bool continued = true; continued && next_ < spec_.lines.size(); ++next_) {
    if (!open.any()) opener = spec_.lines[next_];
    size_t at = group_.size();
    group_.append(spec_.lines[next_]->text).push_back('\n');
    size_t taken = 0;
    for (; (at = open.skip(group_, at)) < group_.size(); at += taken) taken = open.take(group_, at);
    continued = open.any() || taken == 2;
  }
  if (open.any()) {
    throw spec_.locate(
        Error::usage("a macro's bracket on this line is never closed").hint("write %% for a percent sign"), *opener,
        "%");
  }
  // A section starts here even if a macro has its name, as with --define check=1.
  const std::string_view first = spec_.lines[source_]->text;
  expanded_ = active() && conditional_keyword(first).empty() && !section_started(first);
  if (expanded_ && has_text(group_, "%")) group_ = expand(group_);
  pending_ = group_;
}

std::string Stream::expand(std::string_view raw) {
  const size_t first = expanded_ ? source_ : source_ - 1;
  try {
    return expander_.expand(raw, {&spec_.lines[first]->file->path, spec_.lines[first]->number});
  } catch (const Error& error) {
    if (!error.place().file.empty()) throw;
    const std::string_view before = raw.substr(0, expander_.error_offset());
    const auto lines_before = static_cast<size_t>(std::ranges::count(before, '\n'));
    const size_t column = before.size() - (before.rfind('\n') + 1) + 1;
    throw spec_.locate(error, *spec_.lines[first + lines_before], static_cast<int>(column));
  }
}

bool Stream::take_conditional() {
  const std::string_view keyword = conditional_keyword(text_);
  if (keyword.empty()) return false;
  const auto test = [&] {
    // A condition is expanded only when it is needed, with all the lines that its macros span.
    std::string condition(text_);
    if (!expanded_) {
      condition = expand(std::string_view(text_.data(), pending_.empty() ? text_.end() : pending_.end()));
      pending_ = {};
    }
    const std::string argument = replace_all(trim(condition).substr(keyword.size() + 1), "\\\n", " ");
    return spec_.at(*line_, "%", [&] { return holds(keyword.substr(keyword.find("if") + 2), argument); });
  };
  if (keyword.starts_with("if")) {
    const bool taken = active() && test();
    branches_.push_back({line_, taken, taken || !active()});
    return true;
  }
  if (branches_.empty()) throw spec_.locate(Error::usage(fmt::format("%{} has no %if", keyword)), *line_, "%");
  Branch& branch = branches_.back();
  if (keyword == "endif") {
    branches_.pop_back();
    return true;
  }
  if (branch.in_else) throw spec_.locate(Error::usage(fmt::format("%{} comes after %else", keyword)), *line_, "%");
  branch.in_else = keyword == "else";
  const std::string_view after = first_word(text_).second;
  if (branch.in_else && (after.starts_with("if") || after.starts_with("%if"))) {
    throw spec_.locate(Error::usage("%else takes no condition").hint("write %elif"), *line_, after);
  }
  branch.active = !branch.settled && (branch.in_else || test());
  branch.settled = branch.settled || branch.active;
  return true;
}

bool Stream::holds(std::string_view kind, std::string_view argument) {
  if (kind.empty()) return evaluate_expression(argument).truth;
  const std::string target = expander_.expand(kind.ends_with("arch") ? "%{_target_cpu}" : "%{_target_os}");
  return contains(words(to_lower(argument)), to_lower(target)) != kind.starts_with('n');
}

}  // namespace bld::rpmspec
