#include "rpmspec/options.hpp"

#include <fmt/format.h>

#include "base/error.hpp"

namespace bld::rpmspec {

Arguments parse_arguments(const Strings& given, std::string_view letters, std::string_view owner) {
  Arguments arguments;
  bool only_operands = letters == "-";
  for (size_t index = 0; index < given.size(); ++index) {
    const std::string& word = given[index];
    if (only_operands || word.size() < 2 || word[0] != '-') {
      arguments.operands.push_back(word);
      continue;
    }
    only_operands = word == "--";
    for (size_t at = 1; !only_operands && at < word.size(); ++at) {
      const size_t known = word[at] == ':' ? std::string_view::npos : letters.find(word[at]);
      if (known == std::string_view::npos) throw Error::usage(fmt::format("%{} has no option -{}", owner, word[at]));
      arguments.options.push_back({word[at], std::nullopt});
      if (!letters.substr(known + 1).starts_with(':')) continue;
      const bool joined = at + 1 < word.size();
      if (!joined && ++index == given.size()) {
        throw Error::usage(fmt::format("option -{} of %{} needs a value", word[at], owner));
      }
      arguments.options.back().value = joined ? word.substr(at + 1) : given[index];
      break;
    }
  }
  return arguments;
}

}  // namespace bld::rpmspec
