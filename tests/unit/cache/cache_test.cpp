#include "cache/keys.hpp"
#include "cache/reader.hpp"
#include "support/testing.hpp"

namespace bld::cache {
namespace {

using testing::HasSubstr;

// Two folders as caches, a key that is trusted and one that is not.
class Caches : public testing::Test {
 protected:
  Caches() {
    settings.caches = {folder / "first", folder / "second"};
    settings.trust = {ours.open};
    for (const auto& cache : settings.caches) fs::create_directories(cache);
  }

  static std::string entry_for(const std::string& key) {
    store::Entry entry{{.name = "p", .group = "external", .version = "1", .full_version = "1", .arch = "arch"}};
    entry.manifest.variants.push_back({.level = "x86-64", .key = key, .padding = "padding"});
    entry.sha256 = sha256("archive");
    entry.size = 7;
    return store::write_entry(entry);
  }

  void put(const std::string& cache, const std::string& text) const {
    os::write_file(folder / "upload", text);
    Location(folder / cache).put(manifest_path("p", key), folder / "upload");
  }

  Reader reader() {
    return {settings, [this](const auto&, const auto&, const std::string& text) { warnings += text + "\n"; }};
  }

  Search search() {
    Search search{.package = "p", .level = "x86-64", .key = key};
    reader().find(search, [](const store::Entry&) {});
    return search;
  }

  os::TempDir folder;
  KeyFiles ours = generate_keys(folder / "ours");
  KeyFiles theirs = generate_keys(folder / "theirs");
  std::string key = sha256("variant");
  Settings settings;
  std::string warnings;
};

TEST_F(Caches, NoByteOfASignedTextCanChange) {
  const Strings trusted{read_public_key(ours.open)};
  const std::string text = SigningKey(ours.secret).sign("two\nlines");
  EXPECT_EQ(verified_text(text, trusted), "two\nlines");
  for (size_t i = 0; i < text.size(); ++i) {
    std::string altered = text;
    altered[i] = static_cast<char>(altered[i] ^ 1);
    EXPECT_THROW(verified_text(altered, trusted), Error) << i;
    EXPECT_THROW(verified_text(text.substr(0, i), trusted), Error) << i;
  }
}

TEST_F(Caches, AKeyIsPrivateNeverReplacedAndNotTakenForItsOtherHalf) {
  EXPECT_EQ(os::mode_of(ours.secret) & 077U, 0U);
  EXPECT_THAT(error_of([&] { generate_keys(folder / "ours"); }), HasSubstr("never replaced"));
  EXPECT_THAT(error_of([&] { return SigningKey(ours.open); }), HasSubstr("no secret Ed25519 key"));
  EXPECT_THAT(error_of([&] { read_public_key(ours.secret); }), HasSubstr("no public Ed25519 key"));
}

TEST_F(Caches, AMissIsSilent) {
  EXPECT_FALSE(search().hit.has_value());
  EXPECT_EQ(warnings, "");
}

TEST_F(Caches, ABadEntryIsAWarningAndTheNextCacheServes) {
  const SigningKey signer(ours.secret);
  put("second", signer.sign(entry_for(key)));
  for (const auto& [text, reason] : std::vector<std::pair<std::string, std::string>>{
           {entry_for(key), "it is unsigned"},
           {SigningKey(theirs.secret).sign(entry_for(key)), "untrusted key"},
           {signer.sign(entry_for(sha256("other"))), "signed for another variant"},
           {signer.sign(replace_all(entry_for(key), "external", "..")), "no path below the root"}}) {
    put("first", text);
    warnings.clear();
    const Search found = search();
    EXPECT_TRUE(found.hit.has_value()) << warnings;
    EXPECT_EQ(found.asked, 2U);
    EXPECT_THAT(warnings, HasSubstr(reason));
  }
}

TEST_F(Caches, AnArchiveThatIsNotTheSignedOneIsNotUnpacked) {
  put("first", SigningKey(ours.secret).sign(entry_for(key)));
  Search found = search();
  if (!found.hit) FAIL() << warnings;
  os::write_file(folder / "first" / archive_path(*found.hit), "altered");
  EXPECT_FALSE(reader().download(found, folder / "out", folder / "root").has_value());
  EXPECT_FALSE(found.hit.has_value());
  EXPECT_FALSE(fs::exists(folder / "out"));
  EXPECT_THAT(warnings, HasSubstr("the archive has been altered"));
}

TEST_F(Caches, OfflineOnlyFoldersAreRead) {
  settings.offline = true;
  EXPECT_TRUE(reader().has_caches());
  settings.caches = {"https://example.org/cache"};
  EXPECT_FALSE(reader().has_caches());
}

TEST(Locations, ShowNoPasswordAndRefuseWhatIsNoCache) {
  EXPECT_THAT(Location("https://me:hush@example.org/cache").name(), testing::Not(HasSubstr("hush")));
  EXPECT_THAT(error_of([] { return Location("ssh://example.org/cache"); }), HasSubstr("is no cache"));
  EXPECT_THAT(error_of([] { return Location("s3://bucket?endpiont=x"); }), HasSubstr("unknown option 'endpiont'"));
}

}  // namespace
}  // namespace bld::cache
