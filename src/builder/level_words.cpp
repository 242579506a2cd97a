#include "builder/level_words.hpp"
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>

namespace bld::builder {
namespace {

using Tokens = std::vector<std::string_view>;

bool is_name_char(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

// The length of the string or character at the start. An apostrophe that is not closed on its line is only a sign.
size_t quoted_length(std::string_view text) {
  for (size_t at = 1; at < text.size() && text[at] != '\n'; at += text[at] == '\\' ? 2U : 1U) {
    if (text[at] == text[0]) return at + 1;
  }
  return 1;
}

// The length of the comment, blank or continuation at the start, or 0.
size_t blank_length(std::string_view text) {
  if (text[0] == ' ' || text[0] == '\t' || text[0] == '\r') return 1;
  if (text.starts_with("/*")) return std::min(text.find("*/", 2), text.size() - 2) + 2;
  if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
  return text.starts_with("\\\n") ? 2 : text.starts_with("\\\r\n") ? 3 : 0;
}

// Calls visit(tokens) for each logical line that has any.
void for_each_line(std::string_view text, auto&& visit) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  Tokens tokens;
  for (size_t length = 0; !text.empty(); text.remove_prefix(length)) {
    length = 1;
    if (is_name_char(text[0])) {
      while (length < text.size() && is_name_char(text[length])) ++length;
      tokens.push_back(text.substr(0, length));
    } else if (text[0] == '\n') {
      if (!tokens.empty()) visit(tokens);
      tokens.clear();
    } else if (length = blank_length(text); length == 0) {
      length = text[0] == '"' || text[0] == '\'' ? quoted_length(text) : 1;
      tokens.push_back(text.substr(0, length));
    }
  }
  if (!tokens.empty()) visit(tokens);
}

std::string_view directive_of(const Tokens& tokens) { return tokens.size() > 1 && tokens[0] == "#" ? tokens[1] : ""; }

// As in #include <immintrin.h>, which only declares what the compiler can do.
bool includes_intrinsics(const Tokens& tokens) {
  return tokens.size() == 7 && tokens[1] == "include" && tokens[2] == "<" &&
         (tokens[3].ends_with("intrin") || tokens[3].starts_with("arm_"));
}

// The attribute is followed by its argument, so before anything else the word names a variable. Where macros are not
// expanded yet, one of them may still bring the two together: one that follows the word, or takes it as an argument.
bool names_variable(const Tokens& tokens, size_t at, bool is_expanded) {
  if (tokens[at] != "vector_size" || at + 1 == tokens.size()) return false;
  const std::string_view next = tokens[at + 1];
  return next != "(" && (is_expanded || !(is_name_char(next[0]) || has_text(",)#", next)));
}

// Tells from the braces whether a token lies in the definition of a record, and outside all functions.
class Scopes {
 public:
  void take(std::string_view token) {
    if (token == "struct" || token == "union" || token == "class") next_ = Kind::kRecord;
    if (token == "namespace" || token == "extern") next_ = Kind::kPlain;
    if (token == "{")
      open_.push_back(before_ == ")" || before_ == "=" || open_.back() == Kind::kCode ? Kind::kCode : next_);
    if (token == "}" && open_.size() > 1) open_.pop_back();
    if (token == "{" || token == "}" || token == ";") next_ = Kind::kCode;
    before_ = token;
  }
  bool in_record() const { return open_.back() == Kind::kRecord; }

 private:
  enum class Kind { kPlain, kRecord, kCode };
  std::vector<Kind> open_{Kind::kPlain};
  Kind next_ = Kind::kCode;  // of the next brace
  std::string_view before_;
};

class FollowerSearch {
 public:
  FollowerSearch(const std::vector<SourceText>& files, const Strings& words) : files_(files) {
    for (const std::string& word : words) words_[word];
  }

  std::vector<FollowingLine> run() {
    while (std::exchange(has_grown_, false)) {
      for (size_t file = 0; file < files_.size(); ++file) scan(file);
    }
    std::vector<FollowingLine> found;
    for (const auto& [file, first] : first_) {
      const auto before = std::count(files_[file].text.data(), first.second, '\n');
      found.push_back({file, 1 + static_cast<size_t>(before), !first.first});
    }
    return found;
  }

 private:
  // Why something follows the level: the definition in a shared file that led to it, if there is one.
  struct Cause {
    size_t file = 0;
    const char* start = nullptr;
  };

  static void join(std::optional<Cause>& known, const std::optional<Cause>& more) {
    if (more && (!known || known->start == nullptr)) known = more;
  }

  void mark(size_t file, const char* start, bool in_record = false) {
    const std::pair place(!in_record, start);
    const auto known = first_.emplace(file, place).first;
    known->second = std::min(known->second, place);
  }

  void scan(size_t file) {
    std::vector<std::optional<Cause>> conditionals{std::nullopt};
    Scopes scopes;
    for_each_line(files_[file].text, [&](const Tokens& tokens) {
      const std::string_view directive = directive_of(tokens);
      const bool defines = (directive == "define" || directive == "undef") && tokens.size() > 2;
      if (directive.starts_with("if")) conditionals.push_back(conditionals.back());
      std::optional<Cause> cause = conditionals.back();
      bool in_record = false;
      for (size_t i = defines ? 3 : 0; i < tokens.size(); ++i) {
        auto word = words_.find(tokens[i]);
        // A macro of that name, whose definition follows the level, counts wherever it stands.
        if (word != words_.end() && names_variable(tokens, i, false) && !is_macro(tokens[i])) word = words_.end();
        if (word != words_.end()) join(cause, word->second);
        if (directive.empty()) scopes.take(tokens[i]);
        in_record = in_record || (scopes.in_record() && (word != words_.end() || conditionals.back()));
      }
      if (directive.starts_with("if") || directive.starts_with("el")) {
        conditionals.back() = cause;
      } else if (directive == "endif") {
        if (conditionals.size() > 1) conditionals.pop_back();
      } else if (cause && defines) {
        // Headers undefine names such as `bool`, in case that someone has made them macros.
        if (directive == "undef" && !is_macro(tokens[2])) return;
        add_word(tokens[2], cause->start == nullptr && files_[file].is_shared ? Cause{file, tokens[0].data()} : *cause);
      } else if (cause && directive != "error" && directive != "warning" && !includes_intrinsics(tokens)) {
        mark(file, tokens[0].data(), in_record);
        if (cause->start != nullptr) mark(cause->file, cause->start);
      }
    });
  }

  bool is_macro(std::string_view name) {
    for (; listed_ < files_.size(); ++listed_) {
      for (auto& definition : definitions_in(files_[listed_].text)) macros_.insert(std::move(definition.first));
    }
    return macros_.contains(name);
  }

  void add_word(std::string_view name, const Cause& cause) {
    // Headers respell these for other compilers and CPUs, and no spelling changes a type or a call.
    static const Strings qualifiers = words("inline __inline __inline__ restrict __restrict __restrict__ asm register");
    if (contains(qualifiers, name)) return;
    const auto [known, is_new] = words_.emplace(name, cause);
    if (!is_new && (known->second.start != nullptr || cause.start == nullptr)) return;
    known->second = cause;
    has_grown_ = true;
  }

  const std::vector<SourceText>& files_;
  std::unordered_map<std::string_view, Cause> words_;
  std::map<size_t, std::pair<bool, const char*>> first_;  // by file: whether it lies outside a record, and where
  std::set<std::string, std::less<>> macros_;
  size_t listed_ = 0;  // how many files have given theirs
  bool has_grown_ = true;
};

}  // namespace

const Strings& vector_words() {
  static const Strings all = words(
      "vector_size __vector_size__ ext_vector_type __ext_vector_type__ __m256 __m256d __m256i __m512 __m512d __m512i");
  return all;
}

bool makes_vector_type(std::string_view line) {
  bool found = false;
  for_each_line(line, [&](const Tokens& tokens) {
    for (size_t i = 0; i < tokens.size(); ++i)
      found = found || (contains(vector_words(), tokens[i]) && !names_variable(tokens, i, true));
  });
  return found;
}

std::vector<FollowingLine> find_following_lines(const std::vector<SourceText>& files, const Strings& words) {
  return FollowerSearch(files, words).run();
}

Strings names_in(std::string_view text, const std::set<std::string, std::less<>>& wanted) {
  std::set<std::string_view> found;
  for_each_line(text, [&](const Tokens& tokens) {
    for (const std::string_view token : tokens) {
      if (is_name_char(token[0]) && wanted.contains(token)) found.insert(token);
    }
  });
  return {found.begin(), found.end()};
}

std::vector<std::pair<std::string, std::string>> definitions_in(std::string_view text) {
  std::vector<std::pair<std::string, std::string>> all;
  for_each_line(text, [&](const Tokens& tokens) {
    if (directive_of(tokens) == "define" && tokens.size() > 2)
      all.emplace_back(tokens[2], join(Strings(tokens.begin() + 3, tokens.end()), " "));
  });
  return all;
}

}  // namespace bld::builder
