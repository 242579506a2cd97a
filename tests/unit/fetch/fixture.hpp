#pragma once

#include <array>
#include <mutex>

#include "fetch/archive.hpp"
#include "fetch/fetcher.hpp"
#include "os/process.hpp"
#include "support/testing.hpp"

namespace bld::fetch {

using testing::HasSubstr;
using testing::Not;

// Sets a variable for a scope.
class ScopedEnv {
 public:
  ScopedEnv(const char* name, const std::string& value) : name_(name), before_(os::get_env(name)) {
    ::setenv(name, value.c_str(), 1);
  }
  ScopedEnv(const ScopedEnv&) = delete;
  ScopedEnv& operator=(const ScopedEnv&) = delete;
  ~ScopedEnv() { before_.empty() ? ::unsetenv(name_) : ::setenv(name_, before_.c_str(), 1); }

 private:
  const char* name_;
  std::string before_;
};

// A scratch folder whose `www` is served on demand, and an empty download cache.
class FetchTest : public testing::Test {
 protected:
  FetchTest() {
    settings.cache_dir = dir / "cache";
    settings.lock_file = dir / "bld.lock";
    fs::create_directories(dir / "www");
  }

  std::string sh(const std::string& script) const {
    return std::string(trim(os::run_checked({.argv = {"bash", "-ec", script}, .cwd = dir.path()})));
  }

  // Makes www/NAME, an archive of pkg/data, and returns its digest.
  std::string publish(const std::string& name, const std::string& mark = "") const {
    sh("mkdir -p pkg; { echo " + mark + "; seq 20000; } > pkg/data; tar -caf " + shell_quote("www/" + name) + " pkg");
    return os::sha256_file(dir / "www" / name);
  }

  std::string http(const std::string& path) { return "http://127.0.0.1:" + ports().at(0) + "/" + path; }
  std::string ftp(const std::string& path) { return "ftp://127.0.0.1:" + ports().at(1) + "/" + path; }
  Strings requests() const { return lines(os::read_if_exists(dir / "requests").value_or("")); }

  Fetcher make_fetcher() {
    const auto say = [this](const std::string& text) {
      const std::lock_guard guard(mutex_);
      said += text + "\n";
    };
    return {settings, say, impatience};
  }
  Fetched get(const Source& source) { return make_fetcher().fetch(source); }
  Fetched get(const std::string& url, const std::string& digest = "") { return get({.url = url, .sha256 = digest}); }
  std::string refusal(const std::string& url, const std::string& digest = "") {
    return error_of([&] { get(url, digest); });
  }
  std::string kept_files() const { return sh("mkdir -p cache; find cache -type f ! -path '*/locks/*'"); }
  std::string members(const Fetched& fetched) const { return join(words(sh("tar -tf " + fetched.file.string())), " "); }

  os::TempDir dir;
  Settings settings;
  Impatience impatience{30, 30};
  std::string said;

 private:
  const Strings& ports() {
    if (server_) return ports_;
    os::Pipe pipe = os::make_pipe();
    server_.emplace(os::Command{
        .argv = {"/usr/bin/python3", BLD_SOURCE_DIR "/tests/unit/fetch/server.py", dir / "www", dir / "requests"},
        .log = dir / "server.log",
        .fds = {{1, pipe.write.get()}}});
    pipe.write.reset();
    std::string line;
    for (char c = 0; ::read(pipe.read.get(), &c, 1) == 1 && c != '\n';) line += c;
    return ports_ = words(line);
  }

  ScopedEnv no_proxy_{"no_proxy", "*"};
  std::mutex mutex_;
  std::optional<os::Process> server_;
  Strings ports_;
};

}  // namespace bld::fetch
