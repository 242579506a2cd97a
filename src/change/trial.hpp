#pragma once

#include "change/comparisons.hpp"
#include "change/test_change.hpp"
#include "fetch/guard.hpp"

namespace bld::change {

constexpr const char* kBase = "base";
constexpr const char* kChange = "change";

// The test of a change with one combination of presets.
class Trial {
 public:
  // Both sides are checked out. All the references outlive it.
  Trial(const Checkouts& checkouts, config::Options options, const Request& request,
        const std::function<void(const Event&)>& show, Failures& known)
      : checkouts_(checkouts), options_(std::move(options)), request_(request), show_(show), known_(known) {}

  Outcome run();
  // Null if it could not be loaded.
  Side* change() { return change_.get(); }

 private:
  std::string in_own_words(std::string text) const;
  bool attempt(const std::string& phase, const std::function<void()>& work);
  std::unique_ptr<Side> make_side(config::Config settings) const;
  void plan(Side& side) const;
  void load_base();
  void guard(Settings& settings);
  void load_change();
  void plan_change();
  Strings built_names() const;
  void build_base();
  void judge();
  void compare_sides(const Manifest& manifest);

  const Checkouts& checkouts_;
  config::Options options_;
  const Request& request_;
  const std::function<void(const Event&)>& show_;
  Failures& known_;
  std::optional<fetch::Guard> guard_;
  std::unique_ptr<Side> base_;
  std::unique_ptr<Side> change_;
  std::map<std::pair<std::string, std::string>, Traits> before_;
  std::map<std::string, Outputs> results_before_;
  Outcome outcome_;
};

// Makes the folder, and takes out an earlier run's verdict, so that a run that dies leaves none.
void clear_results(const Request& request);
// Writes the bundle, which sets the install command, and then the reports. There may be no `change`.
void publish(Outcome& outcome, Side* change, const std::vector<Event>& events, const Request& request);

}  // namespace bld::change
