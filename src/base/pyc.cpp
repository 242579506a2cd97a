#include "base/pyc.hpp"

#include <openssl/core_names.h>
#include <openssl/evp.h>

#include <array>
#include <cstring>

#include "base/text.hpp"

namespace bld::pyc {
namespace {

constexpr size_t kDigestAt = 8;
constexpr size_t kDigestBytes = 8;

constexpr int kPython37 = 3392;
constexpr int kPython311 = 3450;

// Whether it starts with that number of Python 3's versions, or a later one. Those of Python 2 are far higher.
bool is_since(std::string_view compiled, int first) {
  const int number = static_cast<unsigned char>(compiled[0]) + 256 * static_cast<unsigned char>(compiled[1]);
  return number >= first && number < 20000;
}

// Keyed by the version. Python 3.11 went from SipHash-2-4 to SipHash-1-3.
std::string siphash(std::string_view compiled, std::string_view bytes) {
  const std::string key = std::string(compiled.substr(0, 4)) + std::string(12, '\0');
  unsigned rounds = is_since(compiled, kPython311) ? 1 : 2;
  unsigned last_rounds = rounds + 2;
  std::array<unsigned char, kDigestBytes> digest{};
  size_t size = digest.size();
  const std::array options{OSSL_PARAM_construct_size_t(OSSL_MAC_PARAM_SIZE, &size),
                           OSSL_PARAM_construct_uint(OSSL_MAC_PARAM_C_ROUNDS, &rounds),
                           OSSL_PARAM_construct_uint(OSSL_MAC_PARAM_D_ROUNDS, &last_rounds),
                           OSSL_PARAM_construct_end()};
  EVP_Q_mac(nullptr, "SIPHASH", nullptr, nullptr, options.data(), key.data(), key.size(),
            reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data(), digest.size(), nullptr);
  return {digest.begin(), digest.end()};
}

}  // namespace

std::filesystem::path source_of(const std::filesystem::path& compiled) {
  const std::filesystem::path folder = compiled.parent_path();
  return (folder.filename() == "__pycache__" ? folder.parent_path() : folder) /
         (split(compiled.filename().native(), '.')[0] + ".py");
}

bool has_digest(std::string_view compiled) {
  return compiled.size() >= kDigestAt + kDigestBytes && compiled.substr(2, 2) == "\r\n" &&
         (compiled[4] == 1 || compiled[4] == 3) && compiled.substr(5, 3) == std::string_view("\0\0\0", 3);
}

bool is_made_from(std::string_view compiled, std::string_view source) {
  return compiled.substr(kDigestAt, kDigestBytes) == siphash(compiled, source);
}

std::optional<std::uint32_t> source_time(std::string_view compiled) {
  if (compiled.size() < kDigestAt + kDigestBytes || compiled.substr(2, 2) != "\r\n") return std::nullopt;
  std::array<std::uint32_t, 3> header{};
  std::memcpy(header.data(), compiled.data(), sizeof header);
  if (!is_since(compiled, kPython37)) return header[1];
  return header[1] == 0 ? std::optional(header[2]) : std::nullopt;
}

std::string with_digest(std::string compiled, std::string_view source) {
  if (!is_since(compiled, kPython37)) return compiled;
  compiled[4] = 3;
  return compiled.replace(kDigestAt, kDigestBytes, siphash(compiled, source));
}

}  // namespace bld::pyc
