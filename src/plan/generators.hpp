#pragma once

#include "plan/reading.hpp"
#include "platform/platform.hpp"
#include "rpmspec/file.hpp"
#include "trace/host_files.hpp"

namespace bld::plan {

struct GeneratedSpec {
  std::string name;
  rpmspec::FilePtr file;
  fs::path folder;
  std::optional<Error> error;  // in place of the file
};

// The packages that a spec folder's */cmsdist_packages.py make. Nothing runs until a name is asked for, and results
// are remembered with all that they read. For one thread.
class Generators {
 public:
  Generators(const Settings& settings, const std::string& arch, platform::Platform& platform);

  Strings names();
  // The specs of those among the names that a generator offers.
  std::vector<GeneratedSpec> make(const Strings& names);

 private:
  struct Offer {
    fs::path folder;
    std::string generator;  // its folder in that one
    Strings lines;
  };
  struct Job {
    std::string command;
    std::string what;  // for an error
    std::string output;
    std::optional<Error> error;
  };

  void load();
  void load_folder(const fs::path& folder);
  // Fills in the outputs. The jobs should read much the same files, since each is taken to depend on all of them.
  void run(std::vector<Job>& jobs, const fs::path& generator);

  const Settings& settings_;
  std::string arch_;
  sandbox::Box box_;
  trace::Recall recall_;
  ShellPool pool_;
  bool loaded_ = false;
  std::unordered_map<std::string, Offer> offers_;
};

}  // namespace bld::plan
