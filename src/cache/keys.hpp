#pragma once

#include <memory>

#include "os/files.hpp"

struct evp_pkey_st;

// Ed25519 keys in PEM files. A signed text is the line "ed25519 PUBLIC-KEY SIGNATURE", in hex, and then the text:
// one file, so that no reader meets a text with another's signature.
namespace bld::cache {

struct KeyFiles {
  fs::path secret;
  fs::path open;
};
// Writes NAME.key, for its owner alone, and NAME.pub. Replaces neither.
KeyFiles generate_keys(const std::string& name);

class SigningKey {
 public:
  explicit SigningKey(const fs::path& file);

  std::string sign(std::string_view text) const;
  // In hex.
  std::string public_key() const;

 private:
  std::shared_ptr<evp_pkey_st> key_;
};

// In hex.
std::string read_public_key(const fs::path& file);

// The text that one of the `trusted` public keys has signed. Otherwise it throws, with the reason.
std::string_view verified_text(std::string_view signed_text, const Strings& trusted);

}  // namespace bld::cache
