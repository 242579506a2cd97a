#include "builder/level_words.hpp"

#include <gmock/gmock.h>

#include <random>

namespace bld::builder {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

std::vector<FollowingLine> following(const std::vector<SourceText>& files) {
  return find_following_lines(files, {"__AVX__"});
}

TEST(LevelWords, FindsCodeUnderAConditionalAndItsOtherBranches) {
  EXPECT_THAT(following({{"int a;\n#ifdef __AVX__\nint b;\n#endif\nint c;"}}), ElementsAre(FollowingLine{0, 3}));
  EXPECT_THAT(following({{"#if A\nint a;\n#elif __AVX__\n#else\n# if B\nint b;\n# endif\n#endif"}}),
              ElementsAre(FollowingLine{0, 6}));
  EXPECT_THAT(following({{"\xef\xbb\xbf#if A && \\\r\n  defined(__AVX__)\r\n#pragma pack(32)\r\n#endif\r\n"}}),
              ElementsAre(FollowingLine{0, 3}));
}

TEST(LevelWords, PassesOverCommentsStringsErrorsAndUnusedMacros) {
  EXPECT_THAT(following({{R"(/* __AVX__
    __AVX__ */ // __AVX__
    char quote = '"'; const char* text = "\" __AVX__"; int NO__AVX__;
    #ifndef __AVX__
    #error it's too old
    #define UNUSED 1
    #undef char
    #define inline __inline__
    #include <immintrin.h>
    #endif
    inline void f();)"}}),
              IsEmpty());
}

TEST(LevelWords, FollowsMacrosThroughFilesInAnyOrder) {
  const SourceText user{"int a;\nfloat all[SIZE];"};
  const SourceText size{"#define SIZE (2 * WIDTH)"};
  EXPECT_THAT(following({user, size, {"#if __AVX__\n#define WIDTH 8\n#endif"}}), ElementsAre(FollowingLine{0, 2}));
  // Another package may use that definition too.
  EXPECT_THAT(following({user, size, {"#if __AVX__\n#define WIDTH 8\n#endif", true}}),
              ElementsAre(FollowingLine{0, 2}, FollowingLine{2, 2}));
}

TEST(LevelWords, TellsRecordsFromCode) {
  const std::string width = "#if __AVX__\n#define W 8\n#endif\n";
  for (const char* text :
       {"struct a { float v[W]; };", "extern \"C\" { typedef union { int v[W]; } b; }",
        "namespace n { template <class T> class c : d<T> { int f() const { return 1; } T v[W]; }; }"})
    EXPECT_THAT(following({{width + text}}), ElementsAre(FollowingLine{0, 4, true})) << text;
  for (const char* text : {"struct a *f(struct a *p) { struct { int v[W]; } local; }", "struct a x = { W };",
                           "class c { int f() const { return W; } };", "struct a { int n; }; int v[W];"})
    EXPECT_THAT(following({{width + text}}), ElementsAre(FollowingLine{0, 4, false})) << text;
}

TEST(LevelWords, TellsTheAttributeForVectorsFromAVariable) {
  const auto count = [](const char* text) { return find_following_lines({{text}}, vector_words()).size(); };
  for (const char* text : {"float v __attribute__((vector_size(32)));", "float v __attribute__((vector_size\n(32)));",
                           "float v ATTRIBUTE(vector_size, 32);", "float v ATTRIBUTE(32, vector_size);",
                           "float v __attribute__((vector_size BYTES));", "#define A(x) vector_size##x(32)\nv A();"})
    EXPECT_EQ(count(text), 1U) << text;
  EXPECT_EQ(count("int vector_size = 4, n = all / vector_size; Pack<int, vector_size> pack[vector_size];"), 0U);
  EXPECT_TRUE(makes_vector_type("float v __attribute__((vector_size (32)));"));
  EXPECT_FALSE(makes_vector_type("void resize(int vector_size, int more);"));
}

TEST(LevelWords, ListsDefinitionsAndNames) {
  EXPECT_THAT(definitions_in("# define A  1 /* one */\n#undef B\n#define F(x) \\\n x"),
              ElementsAre(Pair("A", "1"), Pair("F", "( x ) x")));
  EXPECT_THAT(names_in("A /* B */ \"C\" AD", {"A", "B", "C", "D"}), ElementsAre("A"));
}

TEST(LevelWords, FindsAPlantedLineAfterAnyClosedText) {
  const Strings pieces{"/* ' \" */", "// /*\n", "'", "\"", "\\", "#if X\n", "#endif\n", "#else\n", "#", "a", " ", "\n"};
  std::mt19937 random(25);
  for (int round = 0; round < 3000; ++round) {
    std::string text;
    for (auto count = random() % 12; count > 0; --count) text += pieces[random() % pieces.size()] + " \n";
    EXPECT_THAT(following({{text}}), IsEmpty()) << text;
    const size_t line = static_cast<size_t>(std::ranges::count(text, '\n')) + 1;
    text += "int a = __AVX__;";
    EXPECT_THAT(following({{text}}), ElementsAre(FollowingLine{0, line})) << text;
  }
}

}  // namespace
}  // namespace bld::builder
