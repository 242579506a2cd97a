#include "env/package_steps.hpp"

namespace bld::env {
namespace {

constexpr std::string_view kCpuRuleWord = "bld-cpu";

// Reads only the first processor, with no program but the shell.
constexpr std::string_view kPrintCpuModel =
    "while IFS=: read -r key value && [ -n \"$key\" ]; do set -- $key; case $* in vendor_id) vendor=${value# };; "
    "cpu?family) family=${value# };; model) model=${value# };; esac; done </proc/cpuinfo; echo $vendor:$family:$model";

// Decimal and without leading zeros, as the kernel prints them: another spelling would never match.
bool is_cpu_model(std::string_view text) {
  const auto is_number = [](const std::string& part) {
    return !part.empty() && part.find_first_not_of("0123456789") == std::string::npos &&
           (part == "0" || part[0] != '0');
  };
  const Strings parts = split(text, ':');
  return parts.size() == 3 && is_variable_name(parts[0]) && is_number(parts[1]) && is_number(parts[2]);
}

// Empty if the text is no rule.
Steps parse_cpu_rule(std::string_view rule) {
  const size_t sign = rule.find('=');
  Strings head = words(rule.substr(0, sign), ", \t\r\n");
  if (sign == std::string_view::npos || head.size() < 2 || !is_variable_name(head.back())) return {};
  const std::string_view value = trim(rule.substr(sign + 1));
  if (has_text(value, "\n") || has_text(value, "--")) return {};
  Steps steps;
  for (size_t i = 0; i + 1 < head.size(); ++i) {
    if (!is_cpu_model(head[i])) return {};
    steps.push_back({Step::Kind::kDefault, head.back(), Value::literal(std::string(value)), head[i]});
  }
  return steps;
}

// Asks for the machine's model, and applies the rules of all the package's templates.
Steps cpu_steps(const Manifest& package) {
  Steps steps;
  for (const auto& [name, text] : package.toolfiles) append(steps, parse_cpu_rules(text, name));
  if (!steps.empty()) steps.insert(steps.begin(), {Step::Kind::kAsk, "", Value::literal(std::string(kPrintCpuModel))});
  return steps;
}

}  // namespace

Steps parse_cpu_rules(std::string_view toolfile, const std::string& origin) {
  Steps steps;
  for (size_t start = toolfile.find("<!--"); start != std::string_view::npos;) {
    const size_t end = toolfile.find("-->", start + 4);
    const std::string_view comment = trim(toolfile.substr(start + 4, end - start - 4));
    if (comment.starts_with(kCpuRuleWord)) {
      const Steps rule = parse_cpu_rule(comment.substr(kCpuRuleWord.size()));
      if (rule.empty() || end == std::string_view::npos) {
        const size_t index = split(toolfile.substr(0, start), '\n').size() - 1;
        throw Error::usage("this CPU setting is malformed")
            .at({origin, static_cast<int>(index + 1)}, lines(toolfile)[index])
            .hint(
                "write <!-- bld-cpu GenuineIntel:6:207 NAME=VALUE -->, with the vendor, family and model of 'bld cpu'");
      }
      append(steps, rule);
    }
    start = toolfile.find("<!--", end);
  }
  return steps;
}

}  // namespace bld::env
