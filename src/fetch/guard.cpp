#include "fetch/guard.hpp"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <fcntl.h>
#include <fmt/ranges.h>
#include <netdb.h>
#include <poll.h>

#include <array>
#include <memory>

#include "base/error.hpp"
#include "os/files.hpp"

namespace bld::fetch {
namespace {

using Address = std::array<unsigned char, 16>;
constexpr int kPollMilliseconds = 100;

// An IPv4 one becomes ::ffff:A.B.C.D.
std::optional<Address> parse_address(const std::string& text) {
  Address address{};
  const std::string full = has_text(text, ":") ? text : "::ffff:" + text;
  return ::inet_pton(AF_INET6, full.c_str(), address.data()) == 1 ? std::optional(address) : std::nullopt;
}

bool is_in(const Address& address, const std::string& range) {
  const Strings parts = split(range, '/');
  const Address start = parse_address(parts[0]).value_or(Address());
  const size_t bits = std::stoul(parts[1]) + (has_text(range, ":") ? 0 : 96);
  for (size_t bit = 0; bit < bits; ++bit) {
    if (((address[bit / 8] ^ start[bit / 8]) & (0x80U >> bit % 8)) != 0) return false;
  }
  return true;
}

std::string host_and_port(const std::string& text) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> url(curl_url(), curl_url_cleanup);
  curl_url_set(url.get(), CURLUPART_URL, text.starts_with("git+") ? text.c_str() + 4 : text.c_str(), 0);
  Strings parts;
  for (const CURLUPart part : {CURLUPART_HOST, CURLUPART_PORT}) {
    char* value = nullptr;
    if (curl_url_get(url.get(), part, &value, CURLU_DEFAULT_PORT) != CURLUE_OK) return "";
    parts.push_back(to_lower(std::unique_ptr<char, void (*)(void*)>(value, curl_free).get()));
  }
  return join(parts, ":");
}

Strings addresses_of(const std::string& host) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* list = nullptr;
  if (::getaddrinfo(host.c_str(), nullptr, &hints, &list) != 0) return {};
  Strings addresses;
  for (const addrinfo* next = list; next != nullptr; next = next->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    ::getnameinfo(next->ai_addr, next->ai_addrlen, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
    addresses.emplace_back(text.data());
  }
  ::freeaddrinfo(list);
  return addresses;
}

std::string in_brackets(const std::string& host) { return has_text(host, ":") ? "[" + host + "]" : host; }

std::string receive(const os::Fd& client, size_t count) {
  std::string bytes(count, '\0');
  if (count > 0 && ::recv(client.get(), bytes.data(), count, MSG_WAITALL) != static_cast<ssize_t>(count))
    throw Error::failure("the client has gone");
  return bytes;
}

size_t receive_byte(const os::Fd& client) { return static_cast<unsigned char>(receive(client, 1)[0]); }

void reply(const os::Fd& client, std::string_view bytes) {
  ::send(client.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

// RFC 1928, up to the reply.
std::pair<std::string, size_t> read_request(const os::Fd& client) {
  receive(client, 1);
  receive(client, receive_byte(client));
  reply(client, {"\5\0", 2});
  const char kind = receive(client, 4)[3];
  std::string host = receive(client, kind == 1 ? 4 : kind == 4 ? 16 : receive_byte(client));
  if (std::array<char, INET6_ADDRSTRLEN> text{}; kind == 1 || kind == 4)
    host = ::inet_ntop(kind == 1 ? AF_INET : AF_INET6, host.data(), text.data(), text.size());
  const size_t high = receive_byte(client);
  return {to_lower(host), high * 256 + receive_byte(client)};
}

void relay(int client, int server, const std::stop_token& stop) {
  ::fcntl(server, F_SETFL, 0);
  std::array<pollfd, 2> ends{{{client, POLLIN, 0}, {server, POLLIN, 0}}};
  std::array<char, 65536> buffer;
  while (!stop.stop_requested()) {
    ::poll(ends.data(), ends.size(), kPollMilliseconds);
    for (size_t i = 0; i < ends.size(); ++i) {
      if (ends[i].revents == 0) continue;
      const ssize_t count = ::read(ends[i].fd, buffer.data(), buffer.size());
      if (count <= 0 || ::send(ends[1 - i].fd, buffer.data(), static_cast<size_t>(count), MSG_NOSIGNAL) != count)
        return;
    }
  }
}

}  // namespace

bool is_public_address(const std::string& text) {
  std::optional<Address> address = parse_address(text);
  if (!address) return false;
  // NAT64 and 6to4 lead to the IPv4 address that they carry.
  for (const auto& [range, at] : {std::pair("64:ff9b::/96", 12), std::pair("2002::/16", 2)}) {
    if (is_in(*address, range))
      address = parse_address(fmt::format("{}", fmt::join(address->begin() + at, address->begin() + at + 4, ".")));
    if (!address) return false;
  }
  // From IANA's registries of special-purpose addresses.
  static const Strings special = words(
      "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 "
      "192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 2001::/23 2001:db8::/32 3fff::/20");
  const Address plain = *address;
  return (is_in(plain, "0.0.0.0/0") || is_in(plain, "2000::/3")) &&
         std::ranges::none_of(special, [&](const auto& range) { return is_in(plain, range); });
}

Guard::Guard(const Strings& trusted) : listener_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  curl_global_init(CURL_GLOBAL_DEFAULT);
  for (const auto& url : trusted) trusted_.push_back(host_and_port(url));
  sockaddr_in place{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const name = reinterpret_cast<sockaddr*>(&place);
  socklen_t size = sizeof place;
  if (::bind(listener_.get(), name, size) != 0 || ::listen(listener_.get(), SOMAXCONN) != 0 ||
      ::getsockname(listener_.get(), name, &size) != 0)
    throw Error::system("cannot listen on the loopback address");
  url_ = fmt::format("socks5h://127.0.0.1:{}", ntohs(place.sin_port));
  acceptor_ = std::jthread([this] {
    for (int client = 0; (client = ::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)) >= 0 || errno == EINTR ||
                         errno == ECONNABORTED;) {
      if (client < 0) continue;
      clients_.emplace_back([this, client](const std::stop_token& stop) {
        try {
          serve(os::Fd(client), stop);
        } catch (const Error&) {
          // The client reports it.
        }
      });
    }
  });
}

Guard::~Guard() { ::shutdown(listener_.get(), SHUT_RDWR); }

void Guard::serve(const os::Fd& client, const std::stop_token& stop) const {
  const timeval patience{.tv_sec = 30};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    ::setsockopt(client.get(), SOL_SOCKET, option, &patience, sizeof patience);
  const auto [host, port] = read_request(client);
  const auto answer = [&](char code) { reply(client, std::string{'\5', code, '\0', '\1'} + std::string(6, '\0')); };
  const std::string target = fmt::format("{}:{}", in_brackets(host), port);
  Strings addresses = addresses_of(host);
  const std::string proxy = os::get_env(os::get_env("https_proxy").empty() ? "HTTPS_PROXY" : "https_proxy");
  // Behind a site's proxy, public names may resolve only there.
  const bool left_to_proxy =
      addresses.empty() && !proxy.empty() && has_text(host, ".") && host_and_port("http://" + target) == target;
  constexpr char kForbidden = 2;
  constexpr char kUnreachable = 4;
  if (addresses.empty() && !left_to_proxy) return answer(kUnreachable);
  if (!contains(trusted_, target) && !std::ranges::all_of(addresses, is_public_address)) return answer(kForbidden);

  // To the very addresses that were judged: a second answer of the name server may be another.
  for (auto& address : addresses) address = in_brackets(address);
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> pins(
      curl_slist_append(nullptr, (target + ":" + join(addresses, ",")).c_str()), curl_slist_free_all);
  const std::unique_ptr<CURL, void (*)(CURL*)> curl(curl_easy_init(), curl_easy_cleanup);
  curl_easy_setopt(curl.get(), CURLOPT_URL, ("http://" + target).c_str());
  if (!addresses.empty() && !parse_address(host)) curl_easy_setopt(curl.get(), CURLOPT_RESOLVE, pins.get());
  curl_easy_setopt(curl.get(), CURLOPT_PROXY, proxy.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_HTTPPROXYTUNNEL, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_CONNECT_ONLY, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_CONNECTTIMEOUT, 15L);
  curl_easy_setopt(curl.get(), CURLOPT_NOSIGNAL, 1L);
  curl_socket_t server = CURL_SOCKET_BAD;
  if (curl_easy_perform(curl.get()) == CURLE_OK) curl_easy_getinfo(curl.get(), CURLINFO_ACTIVESOCKET, &server);
  answer(server == CURL_SOCKET_BAD ? kUnreachable : '\0');
  if (server != CURL_SOCKET_BAD) relay(client.get(), server, stop);
}

}  // namespace bld::fetch
