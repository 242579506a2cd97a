#include "env/toolfiles.hpp"

#include "env/stack.hpp"

namespace bld::env {
namespace {

std::map<std::string, std::string> our_templates(const std::string& name) {
  return load_toolfile_templates({.toolfiles = {BLD_SOURCE_DIR "/toolfiles"}}, {.name = name}).texts;
}

// What an XML parser reads.
std::string xpath(const fs::path& file, const std::string& query) {
  return std::string(trim(os::run_checked({.argv = {"xmllint", "--xpath", "string(" + query + ")", file}})));
}

TEST(Toolfiles, OursAreXmlWithEachLevelsLibraryFolder) {
  BLD_NEEDS(os::find_program("xmllint"), "needs xmllint");
  Stack stack(kOddRoot);
  for (const char* name : {"ucx", "numactl", "xxhash", "zlib", "libdeflate", "lz4"}) {
    stack.add(name, {"x86-64-v2", "x86-64-v3"}).toolfiles = our_templates(name);
  }
  stack.install();
  for (const Manifest& package : stack.packages) {
    const std::string prefix = stack.prefix(package);
    const std::string file = prefix + "/etc/scram.d/" + package.name + ".xml";
    EXPECT_EQ(xpath(file,
                    "concat(/tool/@name, ' ', /tool/@version, ' ', //client/environment[1]/@default, ' ', "
                    "//client/environment[@name='X86_64_V3_LIBDIR']/@default, count(//runtime[@name!='PATH']))"),
              package.name + " 1.2-abc " + prefix + " " + prefix + "/variants/x86-64-v3/lib0");
    EXPECT_THAT(os::read_file(file), Not(HasSubstr("no value")));
  }
}

TEST(Toolfiles, ComeFromTheFirstFolderThatHasAnyAndThenFromCmsdist) {
  Stack stack;
  const fs::path cms = stack.temp / "specs/scram-tools.file/tools/z";
  os::write_file(cms / "z.xml", "a@b.org @TOOL_ROOT@ @BASE_ROOT@ @SITE@ [@FROM_ENV_SH@]\n");
  os::write_file(cms / "env.sh", "exit 1");
  os::write_file(cms / "vectorized.tmpl", "@TOOL_VECTORIZATION@ @TOOL_VECTORIZATION_KEY@ @TOOL_ROOT@");
  os::write_file(stack.temp / "mine/z/one.xml", "<tool/>");
  const Package planned{.name = "z", .spec_folder = stack.temp / "specs"};
  const std::string base = stack.prefix(stack.add("base"));
  Manifest& z = stack.add("z", {"x86-64-v2", "haswell"});
  z.env = {{"SETV", "SITE", "$BASE_VERSION/site"}};
  const std::string prefix = stack.prefix(z);

  z.toolfiles = load_toolfile_templates({.toolfiles = {stack.temp / "empty"}}, planned).texts;
  const std::map<std::string, std::string> filled{
      {"z.xml", "a@b.org " + prefix + " " + base + " 1.2-abc/site []\n<!-- bld has no value for: FROM_ENV_SH -->\n"},
      {"z_haswell.xml", "haswell HASWELL " + prefix + "/variants/haswell"}};
  EXPECT_EQ(fill_toolfiles(z, stack.root), filled);

  z.toolfiles = load_toolfile_templates({.toolfiles = {stack.temp / "empty", stack.temp / "mine"}}, planned).texts;
  auto files = fill_toolfiles(z, stack.root);
  EXPECT_EQ(files.size(), 2U);
  EXPECT_EQ(files["one.xml"], "<tool/>");
  EXPECT_THAT(files["z_haswell.xml"], HasSubstr("\"HASWELL_LIBDIR\" default=\"" + prefix + "/variants/haswell/lib\""));
}

TEST(Toolfiles, AMistakeIsReportedWithItsLine) {
  const std::map<std::string, std::string> cases{
      {" @TOOL_ROT@", "z.xml:2:2: error: unknown placeholder @TOOL_ROT@"},
      {"<!-- bld-cpu A=1 -->", "z.xml:2: error: this CPU setting is malformed"},
      {"<!-- bld-cpu GenuineIntel:6:0xcf A=1 -->", "z.xml:2: error: this CPU"},
      {"<!-- bld-cpu GenuineIntel:06:207 A=1 -->", "z.xml:2: error: this CPU"},
      {"<!-- bld-cpu GenuineIntel:6:207 A-B=1 -->", "z.xml:2: error: this CPU"},
      {"<!-- bld-cpu GenuineIntel:6:207 A=1", "z.xml:2: error: this CPU"}};
  const os::TempDir temp;
  for (const auto& [line, message] : cases) {
    os::write_file(temp / "z.xml", "<tool>\n" + line);
    EXPECT_THAT(error_of([&] { load_toolfile_templates({.toolfiles = {temp.path()}}, {.name = "z"}); }),
                HasSubstr(message));
  }
}

TEST(Toolfiles, UcxRelaxesPciOrderingOnEmeraldRapidsOnly) {
  BLD_NEEDS(has_shells() && has_bubblewrap(), "needs dash, tcsh, fish and bubblewrap");
  const std::string name = "UCX_IB_PCI_RELAXED_ORDERING";
  Stack stack;
  Manifest& ucx = stack.add("ucx");
  ucx.toolfiles = our_templates("ucx");
  stack.install();
  for (const std::string model : {"143", "20", "207"}) {
    pretend_cpu(stack, model);
    const os::Environment expected{{name, model == "207" ? "y" : ""}};
    for (const char* shell : {"dash", "tcsh"}) expect_values(stack.source(shell, ucx), expected, shell);
    for (const char* shell : {"bash", "tcsh", "fish"}) expect_values(stack.load(shell, stack.all()), expected, shell);
  }
  for (const char* shell : {"dash", "tcsh", "fish"}) {
    expect_values(stack.load(shell, stack.all(), {{name, "n"}}), {{name, "n"}}, shell);
  }
  Selection build = stack.all();
  build.for_build = true;
  expect_values(stack.load("bash", build), {{name, ""}}, "a build");
}

}  // namespace
}  // namespace bld::env
