// libFuzzer's entry for bld's own readers. $BLD_FUZZ names the one to feed. An Error is a right answer to bad input;
// any other exception, a crash or a hang is a finding.

#include "elf/fatbin.hpp"
#include "model/manifest.hpp"
#include "spec/defaults.hpp"
#include "spec/expression.hpp"
#include "spec/scripts.hpp"

namespace bld {
namespace {

// Random text must never reach a shell.
class NoWorld : public spec::World {
 public:
  std::string shell(const std::string& /*command*/) override { return "1"; }
  bool exists(const std::string& /*path*/) override { return false; }
  std::string variable(const std::string& /*name*/) override { return ""; }
  void say(const std::string& /*message*/) override {}
};

void read_spec(std::string_view bytes) {
  static const spec::Tree no_files({});
  const auto file = std::make_shared<spec::File>("p.spec", "p.spec", "### RPM external p 1\n" + std::string(bytes));
  NoWorld world;
  spec::MacroTable macros(&spec::default_macros());
  spec::Expander expander(macros, world);
  expander.use_shorthands();
  spec::expand_recipe(spec::assemble(no_files, "p", file, ""), expander, {}, {});
}

const std::map<std::string, void (*)(std::string_view)>& readers() {
  static const std::map<std::string, void (*)(std::string_view)> all{
      {"spec", read_spec},
      {"expression", [](std::string_view bytes) { spec::evaluate_expression(bytes); }},
      {"fatbin", [](std::string_view bytes) { elf::parse_fatbins(bytes); }},
      {"manifest", [](std::string_view bytes) { write_manifest(read_manifest(bytes, "manifest.json")); }},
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
