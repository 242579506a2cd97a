#pragma once

#include <map>
#include <set>

#include "base/stamps.hpp"
#include "programs/shim/files.hpp"

namespace bld::shim {

// Each is LABEL=WORD.
using Definitions = std::set<std::string>;

// What a pass over a file has found.
struct Content {
  std::string digest;  // with the words masked
  Definitions words;
  bool is_text = true;
  bool names_a_file = false;  // it may put the path of a source or a header into the code, as assert() does
  bool names_the_clock = false;
  bool names_its_own_time = false;

  void look_at_text(std::string_view text);
};

// The words that differ between two builds of the same code: the hashes of the package and its dependencies, the root,
// and the random names of a test's folder and program. The compile cache compares texts with each masked by its label.
class MovingWords {
 public:
  // Each is LABEL=WORD.
  explicit MovingWords(const Words& definitions);

  // Adds the definitions of the words that it meets to `met`.
  std::string mask(std::string_view text, Definitions* met = nullptr) const;
  std::string unmask(std::string_view text) const;
  Content read(const std::string& path) const;
  bool has_hash(std::string_view text) const { return is_stamped(text, hashes_); }
  bool holds(const std::string& definition) const { return definitions_.contains(definition); }
  // The word that has the label of that definition now.
  std::optional<std::string> successor(std::string_view definition) const;

 private:
  Definitions definitions_;
  Stamps hashes_;                              // the label of each
  std::map<std::string, std::string> others_;  // likewise
  std::map<std::string, std::string, std::less<>> by_label_;
  size_t longest_ = kHashLength;
};

// The definitions of the random names that CMake and Meson give to a test, as far as the texts hold any. A name that is
// not known here, or is taken for one wrongly, only costs a hit.
Words scratch_words(const Words& texts);

}  // namespace bld::shim
