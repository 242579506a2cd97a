#pragma once

#include <list>
#include <thread>

#include "base/text.hpp"
#include "os/fd.hpp"

namespace bld::fetch {

// For an IPv4 or IPv6 address in its usual form. False for loopback, private, link-local and all other special ranges,
// also where an IPv6 address carries such an IPv4 one.
bool is_public_address(const std::string& text);

// A SOCKS5 proxy on the loopback address that connects only to public ones. libcurl and git both speak that, so it sees
// every redirect and every submodule.
class Guard {
 public:
  // It also connects to the hosts and ports of these URLs.
  explicit Guard(const Strings& trusted);
  ~Guard();

  const std::string& url() const { return url_; }

 private:
  void serve(const os::Fd& client, const std::stop_token& stop) const;

  Strings trusted_;  // HOST:PORT
  std::string url_;
  os::Fd listener_;
  std::list<std::jthread> clients_;
  std::jthread acceptor_;
};

}  // namespace bld::fetch
