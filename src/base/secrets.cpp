#include "base/secrets.hpp"

#include <map>
#include <mutex>
#include <set>
#include <shared_mutex>

namespace bld {
namespace {

constexpr size_t kNotFound = std::string_view::npos;
constexpr std::string_view kHidden = "hidden-";
// Anything shorter stands in every text.
constexpr size_t kShortestSecret = 4;
constexpr size_t kShortestTelling = 6;

struct Known {
  std::shared_mutex mutex;
  // Each text, and what takes its place. A longer one comes before its own start.
  using Replacements = std::map<std::string, std::string, std::greater<>>;
  Replacements words;
  Replacements of_defines;
  Replacements in_addresses;
  std::set<std::string> values;  // of any length
  std::set<std::string> defines;
};

Known& known() {
  static Known all;
  return all;
}

std::string stand_in_for(std::string_view secret) { return std::string(kHidden) + sha256(secret).substr(0, 8); }

size_t find_word(std::string_view text, std::string_view word, size_t from) {
  for (size_t at = from; (at = text.find(word, at)) != kNotFound; ++at) {
    const size_t end = at + word.size();
    const bool joined = (at > 0 && is_word_character(text[at - 1]) && is_word_character(word.front())) ||
                        (end < text.size() && is_word_character(text[end]) && is_word_character(word.back()));
    // No chance gives a long one, which may follow an option's letter.
    if (!joined || word.size() >= 2 * kShortestTelling) return at;
  }
  return kNotFound;
}

std::string replace_words(std::string text, const Known::Replacements& replacements) {
  for (const auto& [secret, stand_in] : replacements) {
    std::string next;
    size_t done = 0;
    for (size_t at = 0; (at = find_word(text, secret, done)) != kNotFound; done = at + secret.size()) {
      next.append(text, done, at - done).append(stand_in);
    }
    if (done > 0) text = next + text.substr(done);
  }
  return text;
}

// `before` and `after` are what surrounds it in an address.
void learn(const std::string& secret, const std::string& before = "", const std::string& after = "") {
  const bool unexpanded = secret.starts_with('$') || secret.starts_with('%') || has_text(secret, "%{");
  if (secret.empty() || secret.starts_with(kHidden) || (unexpanded && !before.empty())) return;
  const std::lock_guard lock(known().mutex);
  known().values.insert(secret);
  if (secret.size() >= kShortestSecret) known().words[secret] = stand_in_for(secret);
  if (secret.size() >= kShortestSecret && before.empty()) known().of_defines[secret] = stand_in_for(secret);
  if (!before.empty()) known().in_addresses[before + secret + after] = before + stand_in_for(secret) + after;
}

bool is_password_name(const std::string& lower) { return has_text(lower, "passw") || has_text(lower, "secret"); }

bool is_token_parameter(const std::string& lower) {
  return has_text(lower, "token") || has_text(lower, "signature") || has_text(lower, "credential") ||
         contains(words("key apikey api_key api-key sig auth"), lower);
}

bool is_secret_define(std::string_view name) {
  const std::string lower = to_lower(name);
  const Strings parts = words(lower, "_0123456789");
  static const Strings whole = words("pass pw pwd passphrase pat credential credentials creds");
  static const Strings endings = words("token apikey api_key access_key private_key auth_key license_key licence_key");
  return is_password_name(lower) || contains(parts, "token") ||
         std::find_first_of(parts.begin(), parts.end(), whole.begin(), whole.end()) != parts.end() ||
         std::ranges::any_of(endings, [&](const std::string& end) { return lower.ends_with(end); });
}

// An address from after its "://".
struct Address {
  std::string_view user;  // with the password
  std::string_view place;
  Strings options;

  explicit Address(std::string_view rest) {
    const std::string_view authority = rest.substr(0, rest.find_first_of("/?#"));
    size_t at = authority.rfind('@');
    const size_t colon = authority.find(':');
    // A colon that starts no port starts a password, which may hold a slash that its owner did not escape.
    if (at == kNotFound && colon != kNotFound && !authority.starts_with('[') &&
        authority.find_first_not_of("0123456789", colon + 1) != kNotFound) {
      at = rest.rfind('@');
    }
    if (at != kNotFound) user = rest.substr(0, at);
    rest.remove_prefix(at + 1);
    place = rest.substr(0, rest.find('?'));
    if (place.size() < rest.size()) options = split(rest.substr(place.size() + 1), '&');
  }
};

// Calls `visit` with what precedes each address, up to its "://", and the address. Returns the rest of the text.
std::string_view for_each_address(std::string_view text, auto&& visit) {
  for (size_t start = 0; (start = text.find("://")) != kNotFound;) {
    const std::string_view before = text.substr(0, start + 3);
    text.remove_prefix(before.size());
    const std::string_view rest = text.substr(0, text.find_first_of(" \t\r\n"));
    visit(before, Address(rest));
    text.remove_prefix(rest.size());
  }
  return text;
}

}  // namespace

void learn_secret_define(std::string_view name, const std::string& value) {
  static const Strings switches = words("0 1 true false yes no on off none %{nil}");
  if (is_secret_define(name) && !contains(switches, to_lower(value))) learn(value);
  learn_secrets_in(value);
  const std::lock_guard lock(known().mutex);
  known().defines.emplace(name);
}

void learn_secrets_in(std::string_view text) {
  for_each_address(text, [](std::string_view before, const Address& address) {
    const std::string user(address.user);
    // That pair is how public servers are entered.
    if (const size_t colon = user.find(':'); colon != kNotFound && user != "anonymous:anonymous")
      learn(user.substr(colon + 1), ":", "@");
    // Forges take a token in the place of the user.
    const std::string name = user.substr(0, user.find(':'));
    const bool lone = name == user && name != "git" && name != "anonymous" && !before.ends_with("ssh://");
    if (lone ? name.size() >= kShortestTelling : name.size() >= 20) learn(name, "//", name == user ? "@" : ":");
    for (const auto& option : address.options) {
      const std::string key = option.substr(0, option.find('='));
      if (key == option || !(is_password_name(to_lower(key)) || is_token_parameter(to_lower(key)))) continue;
      learn(option.substr(key.size() + 1, option.find_first_of("'\")") - key.size() - 1), key + "=");
    }
  });
}

bool knows_secrets() {
  const std::shared_lock lock(known().mutex);
  return !known().values.empty();
}

std::string without_secrets(std::string_view text) {
  const std::shared_lock lock(known().mutex);
  return replace_words(replace_words(std::string(text), known().in_addresses), known().words);
}

std::string without_secret_defines(std::string_view text) {
  const std::shared_lock lock(known().mutex);
  return replace_words(std::string(text), known().of_defines);
}

std::string without_credentials(std::string_view text) {
  std::string clean;
  const std::string_view rest = for_each_address(text, [&](std::string_view before, const Address& address) {
    Strings options;
    for (const auto& option : address.options) {
      const std::string name = option.substr(0, option.find('='));
      if (is_password_name(to_lower(name))) continue;
      // A token may be all that tells two files apart, and those must not share a pin.
      const bool token = is_token_parameter(to_lower(name)) && !option.starts_with(name + "=" + std::string(kHidden));
      options.push_back(token ? name + "=" + stand_in_for(option) : option);
    }
    clean.append(before).append(address.place).append(options.empty() ? "" : "?" + join(options, "&"));
  });
  return clean += rest;
}

bool holds_secret(std::string_view bytes) {
  const std::shared_lock lock(known().mutex);
  return std::ranges::any_of(known().words, [&](const auto& entry) {
    const std::string& secret = entry.first;
    const bool plain = std::ranges::all_of(secret, [](char c) { return c >= 'a' && c <= 'z'; });
    return secret.size() >= (plain ? 2 : 1) * kShortestTelling && find_word(bytes, secret, 0) != kNotFound;
  });
}

HashInputs without_secrets(HashInputs inputs) {
  for (const HashInput& input : inputs) learn_secrets_in(input.value);
  const auto is_hidden_whole = [&](const HashInput& macro) {
    constexpr std::string_view kLabel = "macro ";
    if (!macro.label.starts_with(kLabel) || macro.value.starts_with(kHidden)) return false;
    const std::string name = macro.label.substr(kLabel.size());
    const auto names_it = [&](const HashInput& other) { return find_word(other.value, name, 0) != kNotFound; };
    const std::shared_lock lock(known().mutex);
    return known().values.contains(macro.value) ||
           (known().defines.contains(name) && std::ranges::none_of(inputs, names_it));
  };
  return mapped<HashInput>(inputs, [&](const HashInput& input) {
    return HashInput{input.label, is_hidden_whole(input) ? stand_in_for(input.value) : without_secrets(input.value)};
  });
}

}  // namespace bld
