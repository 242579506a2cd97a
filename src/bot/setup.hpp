#pragma once

#include "bot/service.hpp"

namespace bld::bot {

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
