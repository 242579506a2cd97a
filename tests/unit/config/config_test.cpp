#include <fmt/format.h>

#include <random>

#include "support/config.hpp"

namespace bld::config {
namespace {

constexpr const char* kEveryKey = R"(# A comment
specs: [recipes, my recipes]
toolfiles: my recipes
root: ~/stack
arch: el8_amd64_gcc12
levels:
  - v3
  - x86-64-v2
cuda_archs: [100f, 9.0a, 90]
flags: -O3 -g
compile_cache: false
defines:
  python: 3.10
system:
  make:
  gcc: {prefix: tools/gcc, hint: load the module}
  perl:
    probe: perl -v
    version: 5.30
host_libraries: libz.so.1, libm.so.6
mirrors:
  https://a.example/: [https://b.example/, recipes]
packages:
  ucx: &common
    VECTORIZE: yes
    drop_flags: -mavx,-mavx2 -Wl,-z,now
  zlib:
    <<: *common
    network: false
    sha256: {1: abc}
    alternate: ["0 apt:zlib=1 abc"]
    sed:
      - configure s/a, b/c/
    debug_info: Split
    defines: [debug=1, python=2]
    flags: []
    cuda_archs: 80 75
    padding: 302
)";

// All that a file can set, in one comparable text.
std::string describe_settings(const Settings& settings, const Workplace& place) {
  const auto macros = [](const Macros& defines) {
    std::string text;
    for (const auto& [name, value] : defines) text += fmt::format(" {}={}", name, value);
    return text;
  };
  std::string text;
  for (const fs::path& folder : settings.specs) text += "specs " + folder.string() + "\n";
  for (const fs::path& folder : settings.toolfiles) text += "toolfiles " + folder.string() + "\n";
  text += fmt::format("{}|{}|{}|{}|{}|{}|{}|{}\n", settings.root.string(), settings.arch, join(settings.levels, " "),
                      join(settings.gpu_archs, " "), settings.flags.value_or(kDefaultFlags), settings.compile_cache,
                      macros(settings.defines), join(settings.host_libraries, " "));
  for (const auto& [name, entry] : settings.system) {
    text += fmt::format("system {}|{}|{}|{}|{}\n", name, entry.prefix.string(), entry.probe, entry.version, entry.hint);
  }
  for (const Mirror& mirror : settings.mirrors) text += mirror.prefix + " > " + join(mirror.replacements, " ") + "\n";
  for (const auto& [name, package] : settings.packages) {
    text += fmt::format("{}|{}|{}|{}|{}\n", name, macros(package.defines), package.flags.value_or("none"),
                        join(package.gpu_archs, " "), package.padding);
    for (const auto& line : package.directives) {
      text += fmt::format("  {}{}({})\n", line.enabled ? "" : "no ", line.name, line.argument);
    }
  }
  return replace_all(text, place.path(""), "@");
}

void make_recipe_folders(const Workplace& place) {
  for (const char* name : {"recipes", "my recipes"}) fs::create_directories(place.path(name));
}

TEST(Config, ReadsEveryKeyHoweverTheFileWasSaved) {
  const Workplace place;
  make_recipe_folders(place);
  const std::string plain = kEveryKey;
  for (const std::string& text :
       {plain, replace_all(plain, "\n", "\r\n"), replace_all(plain, "\n", "\r"), "\xef\xbb\xbf" + plain,
        replace_all(plain, "  ", "\t"), "# caf\xe9\n" + plain, "---\n" + plain + "...\n", "\t# x\n\t\n" + plain,
        replace_all(plain, ": ", ":\t"), replace_all(plain, "\n", " \t\n"), plain + "---\n"}) {
    EXPECT_EQ(describe_settings(place.load(text), place), R"(specs @recipes
specs @my recipes
toolfiles @my recipes
@home/stack|el8_amd64_gcc12|x86-64-v2 x86-64-v3|90 90a 100f|-O3 -g|false| python=3.10|libz.so.1 libm.so.6
system gcc|@tools/gcc|||load the module
system make||||
system perl||perl -v|5.30|
https://a.example/ > https://b.example/ @recipes/
ucx||none||128
  VECTORIZE()
  DROP_FLAGS(-mavx -mavx2 -Wl,-z,now)
zlib| debug=1 python=2||75 80|302
  no NETWORK()
  SHA256(1 abc)
  ALTERNATE(0 apt:zlib=1 abc)
  SED(configure s/a, b/c/)
  DEBUG_INFO(split)
  VECTORIZE()
  DROP_FLAGS(-mavx -mavx2 -Wl,-z,now)
)") << text.substr(0, 40);
  }
}

TEST(Config, TakesShortForms) {
  const Workplace place;
  make_recipe_folders(place);
  EXPECT_EQ(describe_settings(place.load("specs: recipes, .\nlevels: v4,v2 haswell\nsystem: [m4, gcc: {version: 9}]\n"
                                         "flags:\ncache:\nmirrors: https://a.example/x, https://b.example/y\n"),
                              place),
            "specs @recipes\nspecs " + fs::current_path().string() +
                "\n@home/.local/share/bld||x86-64-v2 haswell x86-64-v4||-O2|true||\n"
                "system gcc|||9|\nsystem m4||||\n > https://a.example/x https://b.example/y\n");
}

TEST(Config, FindsTheNearestFileAndWritesNothingBesideAnInstalledOne) {
  const Workplace place;
  const Options options{.installed_config = place.path("share/build.yaml")};
  const auto found = [&](const Options& given) {
    const Settings settings = load_settings(given);
    return replace_all(fmt::format("{} {} {} {}", settings.file.string(), settings.installed,
                                   settings.lock_file.string(), settings.specs.size() + settings.toolfiles.size()),
                       place.path(""), "");
  };
  EXPECT_EQ(found(options), " false home/.cache/bld/bld.lock 0");

  os::write_file(options.installed_config, "");
  for (const char* folder : {"share/specs", "share/toolfiles", "a/b"}) fs::create_directories(place.path(folder));
  ::setenv("XDG_CACHE_HOME", place.path("cache").c_str(), 1);
  ::setenv("XDG_DATA_HOME", "relative", 1);
  EXPECT_EQ(found(options), "share/build.yaml true cache/bld/bld.lock 2");
  EXPECT_EQ(load_settings(options).root, place.path("home/.local/share/bld"));

  os::write_file(place.path("a/build.yaml"), "# empty\n");
  fs::current_path(place.path("a/b"));
  EXPECT_EQ(found(options), "a/build.yaml false a/bld.lock 0");
  EXPECT_EQ(found({.config = "../../share"}), "share/build.yaml false share/bld.lock 2");
}

TEST(Config, TheCommandLineWins) {
  const Workplace place;
  make_recipe_folders(place);
  const Settings settings = place.load(kEveryKey, {.root = "r",
                                                   .specs = {"my recipes/"},
                                                   .arch = "a",
                                                   .sandbox = "none",
                                                   .levels = {"v4,v3", "v3"},
                                                   .gpu_archs = {{"cuda", {"86,75"}}},
                                                   .defines = {"python=a=b c", "x y"},
                                                   .sources = {"ucx=recipes"},
                                                   .jobs = 3});
  const std::string text = describe_settings(settings, place);
  EXPECT_THAT(text, HasSubstr("specs @my recipes\nspecs @recipes\ntoolfiles @my recipes\n"
                              "@r|a|x86-64-v3 x86-64-v4|75 86|-O3 -g|false| python=a=b c x=y|"));
  EXPECT_THAT(text, HasSubstr("zlib| debug=1|"));
  EXPECT_EQ(
      fmt::format("{} {} {}", settings.source_overrides.at("ucx").at("").string(), settings.sandbox, settings.jobs),
      place.path("recipes") + " false 3");
}

TEST(Config, RefusesBadOptions) {
  const std::vector<std::pair<Options, std::string>> cases{
      {{.config = "absent.yaml"}, "--config: there is no file"},
      {{.root = "a:b"}, "holds a colon"},
      {{.specs = {"absent"}}, "there is no folder"},
      {{.arch = "../x"}, "cannot name an architecture"},
      {{.sandbox = "off"}, "--sandbox takes"},
      {{.levels = {","}}, "--levels is empty"},
      {{.gpu_archs = {{"cuda", {"90,90b"}}}}, "'90b' is not a CUDA architecture"},
      {{.gpu_archs = {{"rocm", {"gfx90a,90"}}}}, "'90' is not a ROCm architecture"},
      {{.defines = {"debug"}}, "debug=1"},
      {{.defines = {"=1"}}, "is not a macro name"},
      {{.sources = {"ucx"}}, "takes PKG=PATH"},
      {{.sources = {"ucx=absent"}}, "there is no file or folder"},
      {{.jobs = -1}, "-j takes a positive number"}};
  const Workplace place;
  for (const auto& item : cases) EXPECT_THAT(error_of([&] { load_settings(item.first); }), HasSubstr(item.second));
}

TEST(Config, SaysWhereAndWhatIsWrong) {
  std::string aliases = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 12; ++i)
    aliases += fmt::format("a{0}: &a{0} [{1}, {1}, {1}, {1}]\n", i, fmt::format("*a{}", i - 1));
  const std::vector<Strings> cases{
      {"arch: a\nlevles: [v2]\n", ":2:1: error: unknown key 'levles'", "did you mean 'levels'?"},
      {"packages:\n  z:\n    vectorise: true\n", ":3:5: error: unknown key 'vectorise' under 'z'", "'vectorize'"},
      {"system:\n  z: {prfix: /opt}\n", ":2:7:", "did you mean 'prefix'?"},
      {"arch: a\n\narch: b\n", ":3:1: error: duplicate key 'arch'", "line 1"},
      {"packages: {z: {cuda: true, CUDA: no}}", "duplicate key 'cuda'"},
      {"system: [a, a]", ":1:13: error: 'a' is listed twice"},
      {"- a\n", "the file takes lines of the form 'key: value', not a list"},
      {"root: [a]\n", ":1:7: error: 'root' takes text, not a list"},
      {"root: $HOME/x\n", "is not expanded"},
      {"defines:\n  a:\narch: x\n", ":2:3: error: 'a' takes text, not nothing"},
      {"compile_cache: maybe", "takes true or false, not 'maybe'"},
      {"levels:\n - v2\n - v5\n", ":3:4: error: unknown CPU level 'v5'"},
      {"levels: []", "'levels' is empty"},
      {"cuda_archs: [80, 9]", ":1:18: error: '9' is not a CUDA architecture"},
      {"flags: -O2 -march=native", "'flags' holds -march=native", "'levels'"},
      {"packages: {z: {flags: [-march=haswell]}}", "'flags' holds -march=haswell"},
      {"packages: {z: {padding: 12}}", "a whole number from 128"},
      {"packages: {z: {debug_info: none}}", "keep, strip or split"},
      {"packages: {z: {sed: true}}", "the directive's arguments, or false"},
      {"specs: [absent]", ":1:9: error: there is no folder"},
      {"system: {gcc: 12}", "{version: NUMBER}"},
      {"system:\n  z:\n    probe: ! test -e x\n", ":3:12: error: YAML tags"},
      {"\ntrust: $KEY\n", ":2:8: error: the path '$KEY' is not expanded"},
      {"levels: [v2\narch: x\n", "not valid YAML"},
      {"arch: a\nflags: \"-O2\n", "not valid YAML"},
      {"{arch: a},", "not valid YAML"},
      {"arch: a\n---\narch: b\n", ":3:1: error: a second YAML document"},
      {"system:\n  a:\n\tb:\n", ":3:1: error: this line is indented with a tab"},
      {"arch:\u00a0a\nroot: b", ":1:6: error: this line holds a no-break space"},
      {"# \u00a0\nflags: \u201c-O2\u201d", ":2:8: error: this line holds a curly quote"},
      {"levels: &a [*a]", "inside the value that it names"},
      {aliases, "too large once its aliases are expanded"},
      {"levels: " + std::string(5000, '['), "nested more than 32 deep"},
      {std::string(2'000'000, '#'), "larger than 1 MiB"},
      {std::string("\xff\xfe"
                   "a\0",
                   4),
       "save it as UTF-8"}};
  const Workplace place;
  for (const Strings& item : cases) {
    const std::string message = error_of([&] { place.load(item[0]); });
    EXPECT_THAT(message, testing::AllOf(testing::StartsWith(place.path("build.yaml")), HasSubstr(item[1]),
                                        HasSubstr(item.back())));
  }
}

TEST(Config, ADamagedFileLoadsOrGivesAUsageErrorThatNamesIt) {
  const Workplace place;
  make_recipe_folders(place);
  constexpr std::string_view kNoise = " \t\n\r:-,[]{}&*!|>'\"%@#?<\\a0\xff";
  std::mt19937 random(11);
  int refused = 0;
  for (int round = 0; round < 400; ++round) {
    std::string text = kEveryKey;
    for (auto edits = 1 + random() % 3; edits > 0; --edits) {
      const size_t at = random() % text.size();
      const size_t removed = random() % 3;
      text.replace(at, removed, 1, kNoise[random() % kNoise.size()]);
    }
    try {
      place.load(text);
    } catch (const Error& error) {
      ++refused;
      EXPECT_TRUE(error.kind() == Error::Kind::kUsage && error.place().line > 0) << error.render();
    }
  }
  EXPECT_TRUE(refused > 100 && refused < 400) << refused;
}

}  // namespace
}  // namespace bld::config
