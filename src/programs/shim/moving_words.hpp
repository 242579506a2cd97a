#pragma once

#include <map>
#include <set>

#include "base/stamps.hpp"
#include "programs/shim/files.hpp"

namespace bld::shim {

// The words that differ between two builds of the same code: the hashes of the package and its dependencies, and the
// root. The compile cache compares texts with each of them masked by its label.
class MovingWords {
 public:
  // Each is LABEL=WORD.
  explicit MovingWords(const Words& definitions);

  // Adds the definitions of the words that it meets to `met`.
  std::string mask(std::string_view text, std::set<std::string>* met = nullptr) const;
  std::string unmask(std::string_view text) const;
  bool holds(const std::string& definition) const { return definitions_.contains(definition); }
  // The word that has the label of that definition now.
  std::optional<std::string> successor(std::string_view definition) const;

 private:
  std::set<std::string> definitions_;
  Stamps hashes_;                              // the label of each
  std::map<std::string, std::string> others_;  // likewise
  std::map<std::string, std::string, std::less<>> by_label_;
};

}  // namespace bld::shim
