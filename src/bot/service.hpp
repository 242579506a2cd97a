#pragma once

#include <list>

#include "bot/job.hpp"
#include "bot/state.hpp"
#include "os/lock.hpp"
#include "os/stopwatch.hpp"

namespace bld::bot {

struct Duty {
  forge::Access access;
  std::string login;  // empty: the forge is asked
  Id pull = 0;        // 0: every open one
  double interval = 30;
  double timeout = 6 * 3600;  // of one test
};

// Carries out what the comments and labels of a merged pull request ask for, and has not been done. It may be repeated,
// or cut short. The caller holds the pull request's lock. Returns the pull requests that it has opened.
std::vector<Id> backport(forge::Forge& forge, const forge::Pull& pull, const std::string& login);

// How a pull request was left.
struct Standing {
  Id number = 0;
  std::string head;
  Strings labels;
  std::string error;

  bool operator==(const Standing&) const = default;
};

// Brings pull requests to the state that their comments ask for. Any step may be repeated, or cut short.
class Service {
 public:
  Service(Site site, Duty duty, const forge::Say& say);

  // Looks at each pull request, and runs the tests that are due. Trouble with one does not stop the others.
  std::vector<Standing> round();

 private:
  struct Look {
    forge::Pull pull;
    State state;
  };
  // A test that is ours to run, from the claim to the verdict.
  struct Run {
    forge::Pull pull;
    TestRequest request;
    std::optional<os::FileLock> lock;
    std::optional<SealedRun> process;
    os::Stopwatch clock;
  };

  std::string trouble_in(const std::function<void()>& work) const;
  std::vector<Id> numbers();
  // Returns the pull requests that it has opened.
  std::vector<Id> serve_backports(std::vector<Standing>& troubles);
  Standing serve(Id number);
  Look look(Id number, bool may_claim);
  std::vector<forge::Status> own_statuses(const std::string& commit);
  void claim(const forge::Pull& pull, const std::string& context, const TestRequest& request);
  void keep_statuses(const Look& look, const std::vector<forge::Status>& statuses, const std::string& link,
                     const Strings& due);
  void keep_labels(const Look& look);

  void run_tests(Id number);
  bool has_ended(Run& run);
  Task task_for(const forge::Pull& pull, const TestRequest& request);
  void save_verdict(const Run& run, Tests verdict, const std::string& summary) const;
  std::string take_verdict(const forge::Pull& pull, TestRequest& request) const;

  fs::path run_file(Id number, const TestRequest& request, const char* ending) const;
  fs::path out_folder(Id number, const TestRequest& request) const;
  std::string out_url(Id number, const TestRequest& request) const;

  Site site_;
  const CiSettings& ci_ = site_.settings.ci;
  Duty duty_;
  forge::Say say_;
  forge::Forge forge_;
  Rules rules_;
  std::map<Id, std::string> backported_;  // with Pull::activity at that time
  std::list<Run> running_;
};

// The command line, raw. What it leaves empty comes from a workflow's variables.
struct Given {
  std::string api;
  std::string repository;
  std::string forge;
  std::string token_file;
  std::string event;
  std::string login;
  int pull = 0;
  bool poll = false;
  double interval = Duty().interval;
  double timeout = Duty().timeout;
};

// Both throw a usage error for a setup that is incomplete, or that would let a change near the token.
Site checked_site(Site site);
// Nothing if the event is about something other than a pull request.
std::optional<Duty> read_duty(const Given& given, const Site& site);

}  // namespace bld::bot
