#include "cache/keys.hpp"

#include <fcntl.h>
#include <openssl/pem.h>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include "base/error.hpp"

namespace bld::cache {
namespace {

using Key = std::shared_ptr<EVP_PKEY>;
using Bio = std::unique_ptr<BIO, int (*)(BIO*)>;
using Digest = std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)>;
using Bytes = std::vector<unsigned char>;

constexpr size_t kKeyBytes = 32;
constexpr size_t kSignatureBytes = 64;

std::string to_hex(const Bytes& bytes) { return fmt::format("{:02x}", fmt::join(bytes, "")); }

// Empty unless to_hex gives this very text.
Bytes from_hex(const std::string& hex) {
  Bytes bytes(hex.size() / 2);
  OPENSSL_hexstr2buf_ex(bytes.data(), bytes.size(), nullptr, hex.c_str(), '\0');
  return to_hex(bytes) == hex ? bytes : Bytes{};
}

const unsigned char* as_bytes(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }

std::string public_hex(const Key& key) {
  Bytes bytes(kKeyBytes);
  size_t size = bytes.size();
  EVP_PKEY_get_raw_public_key(key.get(), bytes.data(), &size);
  return to_hex(bytes);
}

// OpenSSL would ask on the terminal.
int no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

Key read_key(const fs::path& file, bool secret) {
  const char* ending = secret ? "key" : "pub";
  const std::string hint = fmt::format("name the NAME.{} that 'bld cache keygen NAME' wrote", ending);
  const Bio input(BIO_new_file(file.c_str(), "r"), BIO_free);
  if (!input) throw Error::usage(Error::system("cannot read the key " + file.string()).what()).hint(hint);
  const auto read = secret ? PEM_read_bio_PrivateKey : PEM_read_bio_PUBKEY;
  Key key(read(input.get(), nullptr, no_passphrase, nullptr), EVP_PKEY_free);
  if (key && EVP_PKEY_get_id(key.get()) == EVP_PKEY_ED25519) return key;
  throw Error::usage("{} holds no {} Ed25519 key", file.string(), secret ? "secret" : "public").hint(hint);
}

void write_key(const Key& key, const fs::path& file, bool secret) {
  const os::Fd fd = os::open_file(file, O_WRONLY | O_CREAT | O_EXCL, secret ? 0600 : 0644);
  const Bio output(BIO_new_fd(fd.get(), BIO_NOCLOSE), BIO_free);
  const int status = secret ? PEM_write_bio_PrivateKey(output.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr)
                            : PEM_write_bio_PUBKEY(output.get(), key.get());
  if (status != 1) throw Error::system("cannot write " + file.string());
}

}  // namespace

KeyFiles generate_keys(const std::string& name) {
  if (fs::path(name).filename().empty()) throw Error::usage("'{}' cannot name a key", name);
  KeyFiles files{name + ".key", name + ".pub"};
  for (const fs::path& file : {files.secret, files.open}) {
    if (!os::is_present(file)) continue;
    throw Error::usage(file.string() + " exists, and a key is never replaced").hint("choose another name");
  }
  const Key key(EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"), EVP_PKEY_free);
  if (!key) throw Error::failure("OpenSSL offers no Ed25519");
  write_key(key, files.secret, true);
  write_key(key, files.open, false);
  return files;
}

SigningKey::SigningKey(const fs::path& file) : key_(read_key(file, true)) {}

std::string SigningKey::public_key() const { return public_hex(key_); }

std::string SigningKey::sign(std::string_view text) const {
  const Digest context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  Bytes signature(kSignatureBytes);
  size_t size = signature.size();
  if (EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key_.get()) != 1 ||
      EVP_DigestSign(context.get(), signature.data(), &size, as_bytes(text), text.size()) != 1) {
    throw Error::failure("OpenSSL cannot sign with Ed25519");
  }
  return fmt::format("ed25519 {} {}\n{}", public_key(), to_hex(signature), text);
}

std::string read_public_key(const fs::path& file) { return public_hex(read_key(file, false)); }

std::string_view verified_text(std::string_view signed_text, const Strings& trusted) {
  const size_t end = signed_text.substr(0, 256).find('\n');
  const Strings fields = end == std::string_view::npos ? Strings{} : split(signed_text.substr(0, end), ' ');
  if (fields.size() != 3 || fields[0] != "ed25519" || from_hex(fields[1]).size() != kKeyBytes) {
    throw Error::failure("it is unsigned");
  }
  if (!contains(trusted, fields[1])) {
    throw Error::failure("its signature is by the untrusted key {}", fields[1].substr(0, 16))
        .hint("if you know that key, pass --trust NAME.pub");
  }
  const std::string_view text = signed_text.substr(end + 1);
  const Bytes signature = from_hex(fields[2]);
  const Key key(EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, nullptr, from_hex(fields[1]).data(), kKeyBytes),
                EVP_PKEY_free);
  const Digest context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  if (!key || EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, key.get()) != 1 ||
      EVP_DigestVerify(context.get(), signature.data(), signature.size(), as_bytes(text), text.size()) != 1) {
    throw Error::failure("its manifest does not match the signature: it is altered or cut short");
  }
  return text;
}

}  // namespace bld::cache
