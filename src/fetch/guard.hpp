#pragma once

#include <future>
#include <list>
#include <map>
#include <thread>

#include "base/text.hpp"
#include "os/fd.hpp"

namespace bld::fetch {

// For an IPv4 or IPv6 address in its usual form. False for loopback, private, link-local and all other special ranges,
// also where an IPv6 address carries such an IPv4 one.
bool is_public_address(const std::string& text);

// Makes that environment send all through the proxy at `url`.
void use_proxy(std::map<std::string, std::string>& env, const std::string& url);

// An HTTP proxy that connects only to public addresses. libcurl, git, apt, pip and wget all take one, so it sees every
// redirect and every submodule.
class Guard {
 public:
  // The status with which it refuses. Hardly a server gives that one.
  static constexpr const char* kRefusal = "451";

  // It listens on the loopback address, and also connects to the hosts and ports of these URLs.
  explicit Guard(const Strings& trusted);
  // It listens inside a sandbox that has no network, on the socket that bld-meter sends through `channel`.
  explicit Guard(os::Fd channel);

  const std::string& url() const { return url_; }

 private:
  void accept_clients(const std::stop_token& stop);
  void serve(const os::Fd& client, const std::stop_token& stop) const;

  Strings trusted_;  // HOST:PORT
  std::string url_;
  os::Fd listener_;
  std::list<std::future<void>> clients_;
  std::jthread acceptor_;
};

}  // namespace bld::fetch
