#pragma once

#include <fmt/format.h>

#include <exception>
#include <string>
#include <vector>

namespace bld {

// A position in a file that a user wrote. Line and column count from 1; 0 means unknown.
struct Place {
  std::string file;
  int line = 0;
  int column = 0;

  // "file:line:column", as far as it is known.
  std::string str() const;
};

// The one exception type: where, what, and what next. Only the command line renders it.
class Error : public std::exception {
 public:
  // The values are the exit statuses.
  enum class Kind { kFailure = 1, kUsage = 2 };

  // Bad usage, configuration or spec.
  static Error usage(std::string message) { return {Kind::kUsage, std::move(message)}; }
  // The input was fine and the work failed.
  static Error failure(std::string message) { return {Kind::kFailure, std::move(message)}; }
  // With further arguments, the message of either is a format.
  template <class First, class... Rest>
  static Error usage(fmt::format_string<const First&, const Rest&...> form, const First& first, const Rest&... rest) {
    return usage(fmt::format(form, first, rest...));
  }
  template <class First, class... Rest>
  static Error failure(fmt::format_string<const First&, const Rest&...> form, const First& first, const Rest&... rest) {
    return failure(fmt::format(form, first, rest...));
  }
  // A failure that ends with the text of errno.
  static Error system(const std::string& message);

  // `source_line` is shown below the message, with a caret if the place has a column.
  Error at(Place place, std::string source_line = {}) const;
  // One step of how we got there, innermost first: "in macro 'x', defined at ...".
  Error note(std::string text) const;
  Error hint(std::string text) const;

  Kind kind() const { return kind_; }
  const std::string& hint() const { return hint_; }
  const Place& place() const { return place_; }
  const char* what() const noexcept override { return message_.c_str(); }
  std::string render() const;

 private:
  Error(Kind kind, std::string message) : kind_(kind), message_(std::move(message)) {}

  Kind kind_;
  std::string message_;
  Place place_;
  std::string source_line_;
  std::vector<std::string> notes_;
  std::string hint_;
};

// For work whose failure does no harm.
void if_possible(const auto& work) {
  try {
    work();
  } catch (const std::exception&) {
    // Each caller says why.
  }
}

}  // namespace bld
