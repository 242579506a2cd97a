#include "audit/calls.hpp"

#include <fmt/format.h>

#include "base/error.hpp"

namespace bld::audit {

std::string Call::command() const {
  constexpr size_t kLongest = 240;
  std::string text = compiler + " " + shell_join(arguments);
  if (text.size() <= kLongest) return text;
  Strings shown;
  for (const std::string& option : options) {
    if (option.starts_with("-m") || option.starts_with("-O") || option == "-c") shown.push_back(option);
  }
  append(shown, sources);
  if (!output.empty()) append(shown, {"-o", output});
  return compiler + " ... " + shell_join(shown);
}

std::vector<Call> parse_calls(std::string_view log) {
  using shim_format::Field;
  std::vector<Call> calls;
  std::optional<Call> call;
  std::string_view version;
  shim_format::for_each_field<Field>(log, [&](Field field, std::string_view value) {
    if (field == Field::kBegin) {
      call.emplace();
      version = value;
    }
    if (!call) return;
    if (field == Field::kCompiler) call->compiler = value;
    if (field == Field::kFolder) call->folder = value;
    if (field == Field::kMode && !value.empty()) call->mode = static_cast<shim_format::Mode>(value[0]);
    if (field == Field::kArgument) call->arguments.emplace_back(value);
    if (field == Field::kOption) call->options.emplace_back(value);
    if (field == Field::kSource) call->sources.emplace_back(value);
    if (field == Field::kInput) call->inputs.emplace_back(value);
    if (field == Field::kAdded && value.starts_with("-march=")) call->supplied_march = value;
    if (field == Field::kOutput) call->output = value;
    if (field == Field::kArchive) call->archives.emplace_back(value);
    if (field == Field::kCache) call->cache = value;
    if (field != Field::kEnd) return;
    if (version != shim_format::kVersion) {
      throw Error::failure(fmt::format("compiler calls were recorded in format {}, and this bld reads format {}",
                                       version, shim_format::kVersion))
          .hint("bld and bld-shim must come from the same release");
    }
    calls.push_back(std::move(*call));
    call.reset();
  });
  return calls;
}

std::vector<Call> read_calls(const fs::path& shim_folder) {
  return parse_calls(os::read_if_exists(shim_folder / shim_format::kLogFile).value_or(""));
}

}  // namespace bld::audit
