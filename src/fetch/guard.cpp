#include "fetch/guard.hpp"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <fcntl.h>
#include <fmt/ranges.h>
#include <netdb.h>
#include <poll.h>

#include <array>
#include <cstring>
#include <memory>
#include <span>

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

bool is_readable(int fd, const std::stop_token& stop) {
  for (pollfd watched{fd, POLLIN, 0}; !stop.stop_requested();) {
    if (::poll(&watched, 1, kPollMilliseconds) > 0) return true;
  }
  return false;
}

void send_text(int fd, std::string_view bytes) { ::send(fd, bytes.data(), bytes.size(), MSG_NOSIGNAL); }

// The lines of a request up to the empty one. Byte by byte, since what follows belongs to the server.
Strings read_head(int client, const std::stop_token& stop) {
  constexpr size_t kLongestHead = 65536;
  std::string head;
  for (char next = 0; !head.ends_with("\r\n\r\n"); head += next) {
    if (head.size() > kLongestHead || !is_readable(client, stop) || ::read(client, &next, 1) != 1) return {};
  }
  return words(head, "\r\n");
}

// The request as a server wants it. A client would send the next one, for any host, over an open connection.
std::string for_server(const Strings& request, const Strings& head) {
  const size_t path = request[1].find('/', std::string_view("http://").size());
  std::string text =
      fmt::format("{} {} {}\r\n", request[0], path == std::string::npos ? "/" : request[1].substr(path), request[2]);
  for (const std::string& line : std::span(head).subspan(1)) {
    if (!to_lower(line).starts_with("proxy-") && !to_lower(line).starts_with("connection:")) text += line + "\r\n";
  }
  return text + "Connection: close\r\n\r\n";
}

os::Fd receive_socket(int channel) {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> room{};
  msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = room.data(), .msg_controllen = room.size()};
  int fd = -1;
  if (::recvmsg(channel, &message, MSG_CMSG_CLOEXEC) == 1 && message.msg_controllen > 0)
    std::memcpy(&fd, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof fd);
  return os::Fd(fd);
}

void relay(int client, int server, const std::stop_token& stop) {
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

void use_proxy(std::map<std::string, std::string>& env, const std::string& url) {
  for (const char* name : {"no_proxy", "NO_PROXY"}) env.erase(name);
  for (const char* name : {"http_proxy", "https_proxy", "ftp_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY"})
    env[name] = url;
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
  url_ = fmt::format("http://127.0.0.1:{}", ntohs(place.sin_port));
  acceptor_ = std::jthread([this](const std::stop_token& stop) { accept_clients(stop); });
}

Guard::Guard(os::Fd channel)
    : acceptor_([this, from = std::move(channel)](const std::stop_token& stop) {
        if (is_readable(from.get(), stop)) listener_ = receive_socket(from.get());
        accept_clients(stop);
      }) {}

void Guard::accept_clients(const std::stop_token& stop) {
  while (listener_ && is_readable(listener_.get(), stop)) {
    const int client = ::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC);
    // A build may make thousands of connections.
    clients_.remove_if(
        [](const auto& served) { return served.wait_for(std::chrono::seconds(0)) == std::future_status::ready; });
    if (client >= 0)
      clients_.push_back(std::async(std::launch::async, [this, client, stop] { serve(os::Fd(client), stop); }));
  }
}

void Guard::serve(const os::Fd& client, const std::stop_token& stop) const {
  const timeval patience{.tv_sec = 30};
  ::setsockopt(client.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  const auto answer = [&](const std::string& status) {
    send_text(client.get(), "HTTP/1.1 " + status + "\r\nContent-Length: 0\r\n\r\n");
  };
  const Strings head = read_head(client.get(), stop);
  const Strings request = head.empty() ? Strings() : words(head[0]);
  if (request.size() != 3) return answer("400 Bad Request");
  const bool is_tunnel = request[0] == "CONNECT";
  const std::string target = host_and_port((is_tunnel ? "http://" : "") + request[1]);
  if (target.empty()) return answer("400 Bad Request");
  const std::string host = join(words(target.substr(0, target.rfind(':')), "[]"), "");
  Strings addresses = addresses_of(host);
  const std::string proxy = os::get_env(os::get_env("https_proxy").empty() ? "HTTPS_PROXY" : "https_proxy");
  // Behind a site's proxy, public names may resolve only there.
  if (addresses.empty() && (proxy.empty() || !has_text(host, "."))) return answer("502 No Such Host");
  if (!contains(trusted_, target) && !std::ranges::all_of(addresses, is_public_address))
    return answer(std::string(kRefusal) + " Not a Public Address");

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
  if (server == CURL_SOCKET_BAD) return answer("502 No Connection");
  ::fcntl(server, F_SETFL, 0);
  is_tunnel ? send_text(client.get(), "HTTP/1.1 200 OK\r\n\r\n") : send_text(server, for_server(request, head));
  relay(client.get(), server, stop);
}

}  // namespace bld::fetch
