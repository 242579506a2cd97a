#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct evp_md_ctx_st;

namespace bld {

class Sha256 {
 public:
  Sha256();
  void update(std::string_view bytes);
  // The digest in hex. Ends the use of this object.
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string sha256(std::string_view bytes);
bool is_sha256(std::string_view text);
std::string from_hex(std::string_view digest);
// Without the padding.
std::string base64(std::string_view bytes);
std::string url_safe(const std::string& in_base64);

// One input of a hash. Inputs are kept as text, so that explaining a rebuild is a diff of two lists.
struct HashInput {
  std::string label;
  std::string value;

  bool operator==(const HashInput&) const = default;
};
using HashInputs = std::vector<HashInput>;

// 32 hex digits over length-prefixed fields: no two lists run together into the same bytes.
std::string hash_inputs(const HashInputs& inputs);

}  // namespace bld
