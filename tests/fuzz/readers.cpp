// libFuzzer's entry for bld's own readers. $BLD_FUZZ names the one to feed. An Error is a right answer to bad input;
// any other exception, a crash, a hang or a failed require() is a finding. No input reaches a file or a process.

#include <cstdio>
#include <cstdlib>

#include "gpu/fatbin.hpp"
#include "gpu/offload_bundle.hpp"
#include "model/manifest.hpp"
#include "rpmspec/defaults.hpp"
#include "rpmspec/expression.hpp"
#include "rpmspec/scripts.hpp"

namespace bld {
namespace {

// With the real limit, nearly all the time would go to the few inputs that reach it.
constexpr size_t kFuzzExpansionLimit = 65536;

void require(bool holds, const std::string& otherwise) {
  if (holds) return;
  std::fputs(otherwise.c_str(), stderr);
  std::abort();
}

// Random text must never reach a shell.
class NoWorld : public rpmspec::World {
 public:
  std::string shell(const std::string& command) override { return command; }
  bool exists(const std::string& path) override { return path.size() % 2 == 0; }
  std::string variable(const std::string& /*name*/) override { return ""; }
  void say(const std::string& /*message*/) override {}
};

// What planning defines, as far as a spec needs it to reach its last section.
const rpmspec::MacroTable& package_macros() {
  static const rpmspec::MacroTable table = [] {
    rpmspec::MacroTable macros(&rpmspec::default_macros());
    for (const auto& name : words("pkgname pkgversion pkginstroot realversion _builddir _sourcedir _target_cpu")) {
      macros.pin(name, rpmspec::literal("1"));
    }
    return macros;
  }();
  return table;
}

void read_spec(std::string_view bytes) {
  static const rpmspec::Tree no_files({});
  NoWorld world;
  rpmspec::MacroTable macros(&package_macros());
  rpmspec::Expander expander(macros, world, kFuzzExpansionLimit);
  expander.use_shorthands();
  try {
    const auto file =
        std::make_shared<rpmspec::File>("p.spec", "p.spec", std::string(bytes) + "\n### RPM external p 1");
    for (const rpmspec::Line& line : file->lines) rpmspec::misread_directive(line.text);
    rpmspec::reachable_macros({&file->references}, macros, {});
    rpmspec::expand_recipe(rpmspec::assemble(rpmspec::includes_of(no_files), "p", file, ""), expander, {}, {});
  } catch (const Error& error) {
    require(!error.place().file.empty(), "an error without a place: " + error.render());
  }
}

// As in %if, and then as in %[...], where its terms may hold macros.
void read_expression(std::string_view bytes) {
  try {
    rpmspec::evaluate_expression(bytes);
  } catch (const Error&) {
    rpmspec::evaluate_expression(bytes, [](std::string_view term, int) { return replace_all(term, "%", ""); });
  }
}

void read_and_write_manifest(std::string_view bytes) {
  const std::string written = write_manifest(read_manifest(bytes, "manifest.json"));
  try {
    require(write_manifest(read_manifest(written, "written.json")) == written, "it is read back otherwise: " + written);
  } catch (const Error& error) {
    require(false, "it cannot be read back: " + error.render());
  }
}

const std::map<std::string, void (*)(std::string_view)>& readers() {
  static const std::map<std::string, void (*)(std::string_view)> all{
      {"spec", read_spec},
      {"expression", read_expression},
      {"fatbin", [](std::string_view bytes) { gpu::parse_fatbins(bytes); }},
      {"offload", [](std::string_view bytes) { gpu::parse_offload_bundles(bytes); }},
      {"manifest", read_and_write_manifest},
  };
  return all;
}

}  // namespace
}  // namespace bld

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  static const auto read = bld::readers().at(bld::os::get_env("BLD_FUZZ"));
  try {
    read({reinterpret_cast<const char*>(data), size});
  } catch (const bld::Error& error) {
    error.render();
  }
  return 0;
}
