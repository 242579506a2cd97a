#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <csignal>
#include <thread>

#include "fetch/download_cache.hpp"
#include "fetch/fixture.hpp"
#include "fetch/http.hpp"
#include "os/interrupt.hpp"

namespace bld::fetch {
namespace {

using Download = FetchTest;

// A loopback port that is ours, and on which nothing listens.
struct ClosedPort {
  os::Fd socket{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  int number = 0;

  ClosedPort() {
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    EXPECT_EQ(::bind(socket.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
    ::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size);
    number = ntohs(address.sin_port);
  }
};

TEST_F(Download, GetsTheFileDespiteTrouble) {
  const std::string digest = publish("a.tar.gz");
  for (const auto& url : {http("ok/a.tar.gz"), http("moved/a.tar.gz"), http("busy/a.tar.gz"), http("cut/a.tar.gz"),
                          http("norange/a.tar.gz"), http("changed/a.tar.gz"), http("cookie/a.tar.gz"), ftp("a.tar.gz"),
                          "file://" + (dir / "www/a.tar.gz").string()}) {
    os::remove_tree(settings.cache_dir);
    EXPECT_EQ(os::sha256_file(get(url, digest).file), digest) << url;
  }
  EXPECT_THAT(requests(),
              testing::Contains(fmt::format("/cut/a.tar.gz bytes={}-", fs::file_size(dir / "www/a.tar.gz") / 2)));
}

TEST_F(Download, KeepsNoBadFile) {
  const std::string digest = publish("a.tar.gz");
  const std::string other = publish("b.tar.gz", "b");
  sh(": > www/empty.tgz; seq 999 > www/text.zip");
  const std::vector<std::array<std::string, 3>> cases{
      {http("ok/b.tar.gz"), digest, "expected " + digest + "\n    received " + other},
      {http("html/a.tar.gz"), digest, "HTML page"},
      {http("html/a.tar.gz"), "", "HTML page"},
      {http("html/fix.patch"), "", "HTML page"},
      {http("unsized/a.tar.gz"), "", "cut short"},
      {http("broken/a.tar.gz"), "", "cut short"},
      {http("ok/empty.tgz"), "", "empty"},
      {http("ok/text.zip"), "", "no tar or zip archive"},
      {http("ok/none.tar.gz"), "", "HTTP 404"},
      {http("down/a.tar.gz"), "", "HTTP 503"},
      {http("tofile/a.tar.gz"), digest, "scheme that is refused"},
      {http("loop/a.tar.gz"), "", "redirects"},
      {ftp("none.tar.gz"), "", "not exist"},
      {"file://" + dir.path().string(), "", "not a regular file"},
      {"svn://127.0.0.1/x", "", "bld fetches http"},
  };
  for (const auto& [url, expected, message] : cases) {
    EXPECT_THAT(refusal(url, expected), testing::AllOf(HasSubstr(url), HasSubstr(message)));
    EXPECT_EQ(kept_files(), "") << url;
  }
  EXPECT_THAT(requests(), testing::Contains("/ok/none.tar.gz ").Times(1));
}

TEST_F(Download, StopsAtTheSizeLimit) {
  publish("a.tar");
  for (const char* path : {"ok/a.tar", "unsized/a.tar"}) {
    EXPECT_THAT(download(http(path), dir / "out", {.max_bytes = 1000}).problem, HasSubstr("larger than the limit"));
    EXPECT_FALSE(fs::exists(dir / "out"));
  }
}

TEST_F(Download, TriesMirrorsInOrderAndNamesTheDeclaredUrl) {
  const std::string digest = publish("a.tar.gz");
  settings.mirrors = {{"", {dir / "no such folder", http("html")}}, {http("down/"), {http("ok/")}}};
  const Fetched fetched = get(http("down/a.tar.gz"), digest);
  EXPECT_EQ(requests(), (Strings{"/html/a.tar.gz ", "/ok/a.tar.gz "}));
  EXPECT_EQ(fetched.used, (UsedSource{http("down/a.tar.gz"), http("down/a.tar.gz"), digest}));

  os::remove_tree(settings.cache_dir);
  settings.offline = true;
  EXPECT_THAT(refusal(http("down/a.tar.gz"), digest), HasSubstr("--offline"));
  settings.mirrors.push_back({"", {dir / "www"}});
  EXPECT_EQ(get(http("down/a.tar.gz"), digest).used.sha256, digest);
  EXPECT_EQ(requests().size(), 2U);
}

TEST_F(Download, FallsBackToTheAlternateAndThenNeedsNoNetwork) {
  const ClosedPort closed;
  impatience = {0.2, 0.2};
  const std::string digest = publish("b.tar.xz");
  const std::string alternate = "file://" + (dir / "www/b.tar.xz").string();
  for (const auto& url : {fmt::format("http://127.0.0.1:{}/a.tgz", closed.number), http("silent/a.tgz")}) {
    os::remove_tree(settings.cache_dir);
    const Source source{.url = url, .sha256 = std::string(64, '0'), .alternates = {{alternate, digest}}};
    const Fetched fetched = get(source);
    EXPECT_TRUE(fetched.alternate);
    EXPECT_EQ(fetched.used, (UsedSource{url, alternate, digest}));
    said.clear();
    EXPECT_EQ(get(source).file, fetched.file);
    EXPECT_EQ(said, "");
  }
}

TEST_F(Download, NamesAReplacedArchiveAndGoesOnToAnAlternateWithItsOwnDigest) {
  const std::string released = publish("a.tgz", "released");
  const std::string replaced = publish("a.tgz", "uploaded again");
  const std::string other = publish("b.tgz", "packed again");
  publish("c.tgz", "tampered with");
  const Fetched fetched = get({.url = http("ok/a.tgz"),
                               .sha256 = released,
                               .alternates = {{http("ok/c.tgz"), other}, {http("ok/b.tgz"), other}}});
  EXPECT_EQ(fetched.used, (UsedSource{http("ok/a.tgz"), http("ok/b.tgz"), other}));
  EXPECT_THAT(said,
              testing::AllOf(HasSubstr("warning: cannot use " + http("ok/a.tgz")), HasSubstr("expected " + released),
                             HasSubstr("received " + replaced), HasSubstr("warning: cannot use " + http("ok/c.tgz"))));
  EXPECT_EQ(sh("ls cache/downloads/files"), other);
}

TEST_F(Download, AnOptionalSourceMayNotBeAnotherFile) {
  publish("a.tgz");
  const Source source{.url = http("ok/a.tgz"), .sha256 = std::string(64, '0'), .optional = true};
  EXPECT_THAT(error_of([&] { get(source); }), HasSubstr("another SHA-256"));
}

TEST_F(Download, SkipsTheAlternatesOfTheVersionBeforeAnEditByHand) {
  const std::string old = publish("p-1.0.tgz", "old");
  publish("p-1.1.tgz", "new");
  sh("mv pkg p-1.0; tar -czf www/copy.tgz ./p-1.0");
  const std::vector<Alternate> alternates{{http("ok/p-1.0.tgz"), old},
                                          {http("ok/copy.tgz"), os::sha256_file(dir / "www/copy.tgz")}};
  for (const char* path : {"ok/p-1.1.tgz", "ok/gone/p-1.1.tgz"}) {
    const Source source{.url = http(path), .sha256 = old, .alternates = alternates, .release = "p 1.1"};
    EXPECT_THAT(error_of([&] { get(source); }),
                testing::AllOf(HasSubstr("p-1.0.tgz: it is an alternate for version 1.0"),
                               HasSubstr("copy.tgz: it is an alternate for version 1.0")));
    EXPECT_EQ(kept_files(), "");
  }
}

TEST_F(Download, FindsTheCertificatesOfFedora44) {
  EXPECT_EQ(certificate_bundle(dir.path()), std::nullopt);
  const fs::path bundle = dir / "etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem";
  os::write_file(bundle, "");
  fs::create_directories(dir / "etc/ssl");
  fs::create_symlink("gone", dir / "etc/ssl/cert.pem");
  EXPECT_EQ(certificate_bundle(dir.path()), bundle);
}

TEST_F(Download, PinsAtFirstUseAndTheLockFileWins) {
  const Source source{.url = http("ok/a.tar.gz")};
  const std::string first = publish("a.tar.gz");
  EXPECT_EQ(make_fetcher().pinned_digest(source), std::nullopt);
  const fs::path file = get(source).file;
  EXPECT_EQ(make_fetcher().pinned_digest(source), first);

  // A damaged copy is fetched again.
  os::write_file(file, "junk");
  EXPECT_EQ(os::sha256_file(get(source).file), first);

  const std::string second = publish("a.tar.gz", "changed");
  fs::remove(file);
  EXPECT_THAT(refusal(source.url), testing::AllOf(HasSubstr(first), HasSubstr(second), HasSubstr("remove its pin")));
  write_lock_file(settings, {{"x", "http://127.0.0.1/x", first}});
  write_lock_file(settings, {{source.url, source.url, second}});
  EXPECT_EQ(read_pins(settings.lock_file), (Pins{{"http://127.0.0.1/x", first}, {source.url, second}}));
  EXPECT_EQ(get(source).used.sha256, second);

  for (const char* text :
       {"<<<<", "[]", R"({"format": 1})", R"({"format": 1, "sources": {"u": 3}})", R"({"format": 9})"}) {
    os::write_file(settings.lock_file, text);
    EXPECT_THAT(refusal(source.url), HasSubstr("bld.lock")) << text;
  }
}

TEST_F(Download, APinOnTheContentOutlastsAnotherCompression) {
  const std::string content = publish("a.tar");
  sh("gzip -1 < www/a.tar > www/a.tgz");
  const std::string old = os::sha256_file(dir / "www/a.tgz");
  sh("gzip -9 < www/a.tar > www/a.tgz");
  EXPECT_THAT(refusal(http("ok/a.tgz"), old), HasSubstr("content  " + content));
  EXPECT_EQ(get(http("ok/a.tgz"), content).used.sha256, content);
}

TEST_F(Download, UsesCredentialsAndNeverShowsThem) {
  publish("a.tar.gz");
  const std::string url = replace_all(http("private/a.tar.gz?token=hush"), "//", "//me:hush@");
  const UsedSource used = get(url).used;
  write_lock_file(settings, {used});
  const std::string error = refusal(replace_all(url, "hush@", "hush2@"), std::string(64, '0'));
  EXPECT_THAT(error, HasSubstr("HTTP 401"));
  EXPECT_THAT(error + said + used.declared + used.url + sh("grep -r '' bld.lock cache/downloads/pins"),
              Not(HasSubstr("hush")));
}

TEST_F(Download, TakesTheProxyFromTheEnvironment) {
  const std::string digest = publish("a.tar.gz");
  const ClosedPort closed;
  const ScopedEnv proxy("http_proxy", http(""));
  const ScopedEnv no_exceptions("no_proxy", "none.invalid");
  const std::string url = fmt::format("http://127.0.0.1:{}/ok/a.tar.gz", closed.number);
  get(url, digest);
  EXPECT_EQ(requests(), Strings{url + " "});
}

TEST_F(Download, FollowsCmsdistsOptions) {
  publish("a.tar.gz");
  EXPECT_EQ(get(http("ok/a.tar.gz?v=1&no-cmssdt-cache=1&output=/b.tgz")).file.filename(), "b.tgz");
  EXPECT_EQ(get(Source{.url = http("ok/none?cmdist-generated=1"), .optional = true}).file, "");
  EXPECT_EQ(requests(), (Strings{"/ok/a.tar.gz?v=1 ", "/ok/none "}));
}

TEST_F(Download, ParallelFetchesShareOneRequest) {
  publish("a.tar.gz");
  const std::string url = http("ok/a.tar.gz");
  std::array<std::jthread, 4> threads;
  for (auto& thread : threads) thread = std::jthread([&] { EXPECT_TRUE(fs::exists(get(url).file)); });
  for (auto& thread : threads) thread.join();
  EXPECT_EQ(requests().size(), 1U);
}

TEST_F(Download, GivesUpOnAServerThatDrips) {
  const Transfer result = download(http("drip/a.tgz"), dir / "a.tgz", {.silence_seconds = 1});
  EXPECT_THAT(result.problem, testing::HasSubstr("less than 1 kB a second"));
  EXPECT_EQ(requests().size(), 1U);
}

TEST_F(Download, StopsOnCtrlC) {
  const std::string url = http("silent/a.tar.gz");
  // In a child, since an interrupt lasts for the rest of a process.
  const auto interrupted_fetch = [&] {
    os::catch_interrupts();
    const std::jthread user([&] {
      while (requests().empty()) os::pause_for(0.01);
      ::kill(::getpid(), SIGINT);
    });
    try {
      get(url);
    } catch (const os::Interrupted&) {
      ::_exit(7);
    }
  };
  EXPECT_EXIT(interrupted_fetch(), testing::ExitedWithCode(7), "");
  EXPECT_EQ(kept_files(), "");
}

TEST_F(Download, ChecksTheCertificateOfNginx) {
  const auto nginx = os::find_program("nginx", os::get_env("PATH") + ":/usr/sbin");
  BLD_NEEDS(nginx && os::find_program("openssl"), "needs nginx and openssl");
  const std::string digest = publish("a.tar.gz");
  const int port = ClosedPort().number;
  sh("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem "
     "-subj /CN=test -addext subjectAltName=IP:127.0.0.1");
  std::string folders;
  for (const auto& kind : words("client_body proxy fastcgi uwsgi scgi")) folders += kind + "_temp_path tmp; ";
  os::write_file(
      dir / "nginx.conf",
      fmt::format("daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {} server {{ "
                  "listen 127.0.0.1:{} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem; root www; }} }}",
                  folders, port));
  const os::Process server(
      {.argv = {*nginx, "-p", dir / "", "-c", dir / "nginx.conf", "-e", "stderr"}, .log = dir / "log"});
  for (int i = 0; i < 12000 && !fs::exists(dir / "pid"); ++i) os::pause_for(0.01);

  const std::string url = fmt::format("https://127.0.0.1:{}/a.tar.gz", port);
  EXPECT_THAT(refusal(url, digest), HasSubstr("certificate"));
  const ScopedEnv trust("CURL_CA_BUNDLE", dir / "cert.pem");
  EXPECT_EQ(get(url, digest).used.sha256, digest);
}

}  // namespace
}  // namespace bld::fetch
