#include "rpmspec/expander.hpp"

#include <fmt/format.h>

#include "rpmspec/expression.hpp"
#include "rpmspec/syntax.hpp"

namespace bld::rpmspec {

// %name, %name ARGUMENTS, %{name}, %{name ARGUMENTS} or %{name:TEXT}, with any `!` and `?` before the name.
struct Expander::Reference {
  std::string_view name;
  bool braced = false;
  bool negated = false;
  bool conditional = false;
  std::optional<std::string_view> text;
  std::optional<std::string_view> arguments;
  size_t name_start = 0;
  size_t length = 0;

  Reference(std::string_view source, size_t size) : braced(source[0] == '{'), length(size) {
    name_start = std::min(source.find_first_not_of("!?", braced ? 1 : 0), size);
    negated = std::ranges::count(source.substr(0, name_start), '!') % 2 == 1;
    conditional = has_text(source.substr(0, name_start), "?");
    const size_t end = braced ? source.find_first_of(" :}", name_start) : size;
    name = source.substr(name_start, end - name_start);
    if (braced && source[end] != '}') (source[end] == ':' ? text : arguments) = source.substr(end + 1, size - end - 2);
  }

  // For a call. Without braces, its arguments are the rest of the line.
  void take_arguments(std::string_view source) {
    if (braced || length == source.size() || !is_blank(source[length])) return;
    const size_t line_end = std::min(source.find('\n', length), source.size());
    arguments = source.substr(length, line_end - length);
    length = line_end + (line_end < source.size() && source[line_end - 1] == '\\' ? 1 : 0);
  }
};

std::string Expander::expand(std::string_view text, Origin origin) {
  top_ = text;
  origin_ = origin;
  offset_ = 0;
  try {
    return expand_nested(text);
  } catch (const Error& error) {
    Error traced = error;
    Strings shown;
    for (; !active_.empty(); active_.pop_back()) {
      const auto& [name, macro] = active_.back();
      if (contains(shown, name)) continue;
      shown.push_back(name);
      const Origin& from = macro->origin;
      traced = traced.note(from.file == nullptr
                               ? fmt::format("in macro '{}'", name)
                               : fmt::format("in macro '{}', defined at {}:{}", name, *from.file, from.line));
    }
    while (!calls_.empty()) end_call();
    depth_ = expression_depth_ = 0;
    throw Error(traced);
  }
}

std::string Expander::expand_nested(std::string_view text) {
  std::string out;
  expand_into(text, out);
  return out;
}

void Expander::charge(size_t bytes) {
  bytes_ += bytes;
  if (bytes_ > byte_limit_) {
    throw Error::usage(fmt::format("the macros expand to more than {} MiB", byte_limit_ >> 20U));
  }
}

void Expander::emit(std::string_view text, std::string& out) {
  charge(text.size());
  out += text;
}

void Expander::expand_into(std::string_view text, std::string& out) {
  if (++depth_ > kMacroDepthLimit) {
    throw Error::usage(fmt::format("macros are nested more than {} deep", kMacroDepthLimit))
        .hint("a macro that names itself needs %global, which expands its body at once");
  }
  const bool in_top = std::less_equal<>()(top_.data(), text.data()) && std::less<>()(text.data(), top_.end());
  const size_t outer_offset = offset_;
  for (size_t at = 0; (at = text.find('%')) != kNowhere && at + 1 < text.size();) {
    emit(text.substr(0, at), out);
    if (in_top) offset_ = static_cast<size_t>(text.data() - top_.data()) + at;
    if (++uses_ > kMacroUseLimit) throw Error::usage(fmt::format("macros are used more than {} times", kMacroUseLimit));
    text.remove_prefix(at + 1);
    const size_t used = shorthands_ ? expand_shorthand(text, out) : 0;
    text.remove_prefix(used > 0 ? used : expand_reference(text, out));
  }
  emit(text, out);
  offset_ = outer_offset;
  --depth_;
}

size_t Expander::expand_shorthand(std::string_view text, std::string& out) {
  const bool braced = text.size() >= 3 && text[0] == '{' && text[2] == '}';
  const std::string_view name = braced ? text.substr(1, 1) : leading_name(text);
  if (name != "i" && name != "n" && name != "v") return 0;
  expand_into(name == "i" ? "%{pkginstroot}" : name == "n" ? "%{pkgname}" : "%{pkgversion}", out);
  return braced ? 3 : 1;
}

size_t Expander::expand_reference(std::string_view text, std::string& out) {
  if (text[0] == '%') {
    out += '%';
    return 1;
  }
  const size_t length = reference_length(text);
  if (length == kNowhere) {
    throw Error::usage(fmt::format("'%{}' is never closed", text[0])).hint("write %% for a percent sign");
  }
  // Brackets inside it are searched again.
  charge(length);
  if (text[0] == '(') {
    const std::string printed = world_.shell(expand_nested(text.substr(1, length - 2)));
    emit(std::string_view(printed).substr(0, printed.find_last_not_of("\r\n") + 1), out);
    return length;
  }
  if (text[0] == '[') {
    const int outer_depth = expression_depth_;
    const auto expand_term = [this](std::string_view term, int depth) {
      expression_depth_ = depth;
      return expand_nested(term);
    };
    emit(evaluate_expression(text.substr(1, length - 2), expand_term, outer_depth).text, out);
    expression_depth_ = outer_depth;
    return length;
  }
  return expand_named(Reference(text, length), text, out);
}

size_t Expander::expand_named(Reference reference, std::string_view text, std::string& out) {
  const std::string_view name = reference.name;
  const MacroPtr macro = name.empty() ? nullptr : find(name);
  const Builtin* builtin = macro ? nullptr : find_builtin(name);
  // Such a name is plain text to rpm 4.18, so it counts only where it is plainly a call.
  if (builtin != nullptr && builtin->newer &&
      (reference.conditional || !reference.braced || (!reference.text && !reference.arguments))) {
    builtin = nullptr;
  }
  const bool known = macro || builtin != nullptr;

  if (!name.empty() && (reference.conditional || name[0] == '-')) {
    if (known == reference.negated) return reference.length;
    if (reference.text && !reference.text->empty()) {
      expand_into(*reference.text, out);
    } else if (macro) {
      use(name, macro, nullptr, out);
    } else if (builtin != nullptr) {
      emit(call_builtin(name, *builtin, *this, {}), out);
    }
    return reference.length;
  }
  if (!known) {
    out += '%';
    return reference.braced ? 0 : reference.name_start;
  }
  if (macro && !macro->options) {
    use(name, macro, nullptr, out);
    return reference.length;
  }
  if (!macro && builtin->function == nullptr) return expand_statement(reference, text);
  reference.take_arguments(text);
  Strings arguments;
  if (reference.text) arguments = {expand_nested(*reference.text)};
  if (reference.arguments) arguments = split_arguments(expand_nested(*reference.arguments));
  if (macro) {
    use(name, macro, &arguments, out);
  } else {
    emit(call_builtin(name, *builtin, *this, arguments), out);
  }
  return reference.length;
}

size_t Expander::expand_statement(const Reference& reference, std::string_view text) {
  if (reference.name == "lua") {
    throw Error::usage("Lua macros are not supported").hint("use %(shell command), %[expression] or %if");
  }
  if (reference.braced && !reference.text && !reference.arguments) {
    throw Error::usage(fmt::format("%{} needs an argument", reference.name));
  }
  if (reference.name == "dnl") {
    return reference.braced ? reference.length : std::min(text.find('\n'), text.size() - 1) + 1;
  }
  const std::string_view rest =
      reference.braced ? reference.text.value_or(reference.arguments.value_or("")) : text.substr(reference.length);
  Definition definition = parse_definition(rest, reference.braced);
  check_not_builtin(definition.name);
  const bool global = reference.name == "global";
  if (global) definition.body = expand_nested(definition.body);
  charge(definition.body.size());
  if (!global && !calls_.empty()) calls_.back().locals.emplace_back(definition.name);
  table_.define(definition.name, {.body = std::move(definition.body),
                                  .options = std::move(definition.options),
                                  .scope = global ? 0 : calls_.size(),
                                  .origin = origin_});
  return reference.length + (reference.braced ? 0 : definition.length);
}

MacroPtr Expander::find(std::string_view name) const {
  if (is_letter(name[0]) || name[0] == '_') return table_.find(name);
  if (calls_.empty()) return nullptr;
  const auto argument = calls_.back().arguments.find(name);
  return argument == calls_.back().arguments.end() ? nullptr : argument->second;
}

void Expander::use(std::string_view name, const MacroPtr& macro, const Strings* arguments, std::string& out) {
  note_use(name);
  if (macro->literal) return emit(macro->body, out);
  // Reading a body costs time even if it expands to nothing.
  charge(macro->body.size());
  if (arguments != nullptr) begin_call(name, *macro, *arguments);
  active_.emplace_back(name, macro);
  expand_into(macro->body, out);
  active_.pop_back();
  if (arguments != nullptr) end_call();
}

void Expander::begin_call(std::string_view name, const Macro& macro, const Strings& given) {
  // Each argument becomes a macro.
  charge(given.size() * sizeof(Macro));
  const Arguments parsed = parse_arguments(given, macro.options.value_or(""), name);
  Call& call = calls_.emplace_back();
  const auto set = [&](const std::string& key, std::string value) {
    call.arguments[key] = std::make_shared<const Macro>(literal(std::move(value)));
  };
  set("0", std::string(name));
  set("**", join(given, " "));
  set("*", join(parsed.operands, " "));
  set("#", std::to_string(parsed.operands.size()));
  for (size_t index = 0; index < parsed.operands.size(); ++index)
    set(std::to_string(index + 1), parsed.operands[index]);
  for (const auto& option : parsed.options) {
    const std::string flag{'-', option.letter};
    set(flag, option.value ? flag + " " + *option.value : flag);
    if (option.value) set(flag + "*", *option.value);
  }
}

void Expander::end_call() {
  for (const auto& name : calls_.back().locals) {
    const MacroPtr macro = table_.find(name);
    if (macro && macro->scope >= calls_.size()) table_.undefine(name);
  }
  calls_.pop_back();
}

}  // namespace bld::rpmspec
