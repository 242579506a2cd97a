#pragma once

#include "base/hash.hpp"
#include "base/text.hpp"

// Passwords and tokens. The process learns them where they come in, from defines and addresses, and takes them out of
// whatever it writes or prints. Safe between threads.
namespace bld {

// Learns the value if the name is that of a secret, such as `forge_token`, and the secrets of any address in it.
void learn_secret_define(std::string_view name, const std::string& value);
// Learns the passwords and tokens of the addresses in a text.
void learn_secrets_in(std::string_view text);
bool knows_secrets();

// With "hidden-" and a short digest in place of each secret that was learnt, so that two still differ.
std::string without_secrets(std::string_view text);
// The same for those of defines alone, which are known from the start: for a text that serves as a key.
std::string without_secret_defines(std::string_view text);
// With user, password and secret-looking parameters taken out of the addresses in it, learnt or not.
std::string without_credentials(std::string_view text);
// Whether a file's bytes hold a secret. One that is a short or plain word may stand there by chance, and does not
// count.
bool holds_secret(std::string_view bytes);

// For storing and showing. A define that the package's text does not name is hidden too, whatever it is called.
HashInputs without_secrets(HashInputs inputs);

}  // namespace bld
