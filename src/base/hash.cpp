#include "base/hash.hpp"

#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace bld {

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  if (!context_ || EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) != 1) {
    throw Error::failure("OpenSSL offers no SHA-256");
  }
}

void Sha256::update(std::string_view bytes) { EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()); }

std::string Sha256::finish() {
  std::array<unsigned char, 32> digest{};
  EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string sha256(std::string_view bytes) {
  Sha256 hash;
  hash.update(bytes);
  return hash.finish();
}

std::string from_hex(std::string_view digest) {
  std::string bytes;
  for (size_t i = 0; i + 1 < digest.size(); i += 2)
    bytes += static_cast<char>(OPENSSL_hexchar2int(static_cast<unsigned char>(digest[i])) * 16 +
                               OPENSSL_hexchar2int(static_cast<unsigned char>(digest[i + 1])));
  return bytes;
}

std::string base64(std::string_view bytes) {
  std::string text(bytes.size() / 3 * 4 + 5, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  return text.substr(0, (bytes.size() * 4 + 2) / 3);
}

bool is_sha256(std::string_view text) { return text.size() == 64 && is_hex(text); }

std::string url_safe(const std::string& in_base64) { return replace_all(replace_all(in_base64, "+", "-"), "/", "_"); }

std::string hash_inputs(const HashInputs& inputs) {
  Sha256 hash;
  for (const auto& input : inputs) {
    for (const std::string* field : {&input.label, &input.value}) {
      hash.update(std::to_string(field->size()) + ":");
      hash.update(*field);
    }
  }
  return hash.finish().substr(0, 32);
}

}  // namespace bld
