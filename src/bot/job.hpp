#pragma once

#include "app/installation.hpp"
#include "config/config.hpp"
#include "fetch/git.hpp"
#include "forge/forge.hpp"

namespace bld::bot {

// What all tests of one bot have in common. It comes from the bot's own checkout and command line.
struct Site {
  Settings settings;
  config::Options options;
  app::Installation installation;
  Strings packages;
};

// A change can read the system's folders, and the shared ones that the settings name.
bool is_in_system(const fs::path& path);
std::vector<fs::path> shared_folders(const Site& site);

// A new repository that may fetch from the base repository of `pull`, and push to it.
fetch::Git new_clone(const fs::path& folder, const forge::Pull& pull, const std::string& token);
void fetch_refs(const fetch::Git& clone, const forge::Pull& pull, const Strings& refspecs, int attempts);

struct Task {
  forge::Pull pull;
  std::map<std::string, std::vector<forge::Pull>> with;  // by OWNER/NAME, which is empty for the specs' repository
  std::string arch;
  fs::path out;     // where the results are published
  std::string url;  // where that is served, if it is
};

// One `bld ci run`. A spec can make bld itself read any file that it sees, so all of it runs in a sandbox that holds no
// secret, and can write only to a scratch folder. It ends with this object.
class SealedRun {
 public:
  // The token serves to fetch the commits, before the sandbox is made.
  SealedRun(const Site& site, Task task, const std::string& token);
  ~SealedRun();

  // Whether it has ended within that time.
  bool wait_for(double seconds);
  // Publishes the results, and returns whether the change passed. Throws if there is no verdict.
  bool finish();

 private:
  void fetch_commits(const std::string& token) const;
  os::Command boxed_command(const Site& site) const;

  Task task_;
  os::TempDir scratch_;
  os::Fd output_;
  os::Fd log_;
  size_t logged_ = 0;
  std::optional<os::Process> process_;
};

// The folder `ci.results` has NUMBER/REQUEST/ for each test, and the bot's own files in .bld.

// Plain files only: a link would be followed by us, or by the web server, outside the sandbox.
void copy_plain_files(const fs::path& from, const fs::path& to, const std::string& left_out);

// Deletes each test that is older, and then the oldest until the rest fit. It spares the latest and the running ones.
void delete_old_results(const fs::path& folder, std::chrono::hours most_age, std::uint64_t most_bytes);

}  // namespace bld::bot
