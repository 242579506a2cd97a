#include "config/yaml.hpp"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <charconv>
#include <sstream>

#include "rpmspec/pasted.hpp"

namespace bld::config {
namespace {

// Aliases of aliases grow exponentially, so the limit is on what they expand to.
constexpr size_t kMostExpandedBytes = size_t{32} << 20U;
constexpr size_t kMostNesting = 32;

size_t expanded_bytes(const YamlValue& node) {
  size_t total = sizeof(YamlValue) + node.scalar.size();
  for (const YamlValue& item : node.items) total += expanded_bytes(item);
  return total;
}

// Builds YamlValues from yaml-cpp's events. Its own tree would hide duplicate keys and allow cycles.
class TreeBuilder : public YAML::EventHandler {
 public:
  explicit TreeBuilder(YamlValue blank) : blank_(std::move(blank)), root_(blank_) {}

  YamlValue at(const YAML::Mark& mark, YamlValue::Type type = YamlValue::Type::kNull) const {
    YamlValue node = blank_;
    node.type = type;
    node.place.line = std::min(mark.line + 1, static_cast<int>(blank_.file_lines->size()));
    node.place.column = mark.column + 1;
    return node;
  }
  YamlValue take_root() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a stray comma, yaml-cpp reports empty documents without end.
    if (mark.pos == document_start_) throw at(mark).error("not valid YAML: unexpected text");
    document_start_ = mark.pos;
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { add(at(mark), anchor); }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto target = anchors_.find(anchor);
    if (target == anchors_.end()) throw at(mark).error("this alias stands inside the value that it names");
    spend(expanded_bytes(target->second), at(mark));
    add(target->second, YAML::NullAnchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    YamlValue node = at(mark, YamlValue::Type::kText);
    // Otherwise `probe: ! test ...` and `!include x` would lose their first word unnoticed.
    if (node.source_line().substr(std::min<size_t>(node.source_line().size(), static_cast<size_t>(mark.column)), 1) ==
            "!" &&
        !tag.starts_with("tag:yaml.org")) {
      throw node.error("YAML tags are not supported").hint("put text that starts with '!' in quotes");
    }
    node.scalar = value;
    add(std::move(node), anchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(at(mark, YamlValue::Type::kList), anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(at(mark, YamlValue::Type::kMap), anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  void spend(size_t bytes, const YamlValue& node) {
    spent_ += bytes;
    if (spent_ > kMostExpandedBytes) {
      throw node.error(fmt::format("the file is too large once its aliases are expanded: the limit is {} MiB",
                                   kMostExpandedBytes >> 20U));
    }
  }
  void open(YamlValue node, YAML::anchor_t anchor) {
    if (open_.size() == kMostNesting)
      throw node.error(fmt::format("values are nested more than {} deep", kMostNesting));
    open_.emplace_back(std::move(node), anchor);
  }
  void close() {
    auto last = std::move(open_.back());
    open_.pop_back();
    add(std::move(last.first), last.second);
  }
  void add(YamlValue node, YAML::anchor_t anchor) {
    spend(anchor == YAML::NullAnchor ? sizeof(YamlValue) : expanded_bytes(node), node);
    if (anchor != YAML::NullAnchor) anchors_[anchor] = node;
    if (!open_.empty()) {
      open_.back().first.items.push_back(std::move(node));
    } else if (node.type != YamlValue::Type::kNull) {
      if (root_.type != YamlValue::Type::kNull) {
        throw node.error("a second YAML document starts here").hint("check the indentation, and remove any '---'");
      }
      root_ = std::move(node);
    }
  }

  YamlValue blank_;
  YamlValue root_;
  std::vector<std::pair<YamlValue, YAML::anchor_t>> open_;
  std::map<YAML::anchor_t, YamlValue> anchors_;
  size_t spent_ = 0;
  int document_start_ = -1;
};

void label_values(YamlValue& node, const std::string& label) {
  constexpr size_t kLongestLabel = 80;
  node.label = label;
  for (size_t i = 0; i < node.items.size(); ++i) {
    YamlValue& item = node.items[i];
    const bool is_value = node.type == YamlValue::Type::kMap && i % 2 == 1;
    // yaml-cpp places an empty value at whatever follows it.
    if (is_value && item.type == YamlValue::Type::kNull) item.place = node.items[i - 1].place;
    label_values(item, is_value ? node.items[i - 1].scalar.substr(0, kLongestLabel) : label);
  }
}

// YAML forbids indenting with tabs. Where a file uses nothing else, the meaning is plain all the same.
Strings without_tab_indents(Strings all, const std::string& file) {
  const auto is_content = [](std::string_view line) { return !trim(line).empty() && trim(line)[0] != '#'; };
  const bool has_blank_indents =
      std::ranges::any_of(all, [&](const std::string& line) { return is_content(line) && line.starts_with(' '); });
  for (size_t i = 0; i < all.size(); ++i) {
    std::string& line = all[i];
    if (has_blank_indents && is_content(line) && line.starts_with('\t')) {
      throw Error::usage("this line is indented with a tab, and others with spaces")
          .at({file, static_cast<int>(i + 1), 1}, line)
          .hint("indent with spaces only");
    }
    if (has_blank_indents && is_content(line)) continue;
    std::fill_n(line.begin(), std::min(line.size(), line.find_first_not_of(" \t")), ' ');
  }
  return all;
}

// Text pasted from a web page looks right and means something else. In quotes and comments it is the user's own.
void refuse_pasted_text(const std::string& line, Place place) {
  const auto refusal = [&](size_t offset, std::string_view name, std::string_view cure) {
    place.column = static_cast<int>(offset) + 1;
    return Error::usage("this line holds {}", name).at(place, rpmspec::shown_line(line)).hint(std::string(cure));
  };
  const std::string_view syntax = std::string_view(line).substr(0, line.find_first_of("#'\""));
  if (syntax.starts_with("```")) throw refusal(0, "the fence of a Markdown code block", "delete the line");
  if (const auto pasted = rpmspec::find_pasted(syntax)) throw refusal(pasted->offset, pasted->name, pasted->cure);
  for (const std::string quote : {"\xe2\x80\x9c", "\xe2\x80\x98"}) {
    const size_t at = syntax.find(quote);
    if (at == std::string::npos) continue;
    const std::string_view before = trim(syntax.substr(0, at));
    if (before == "-" || before.ends_with(':') || before.ends_with('[')) {
      throw refusal(at, "a curly quote", "type a plain one in its place, or put the value in plain quotes");
    }
  }
}

}  // namespace

YamlValue parse_yaml(std::string_view text, const std::string& file) {
  if (has_text(text, {"\0", 1})) {
    throw Error::usage("the file is binary, or UTF-16 text").at({file}).hint("save it as UTF-8");
  }
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  YamlValue blank;
  blank.place.file = file;
  blank.file_lines = std::make_shared<Strings>(lines(replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n")));

  int number = 0;
  for (const auto& line : *blank.file_lines) refuse_pasted_text(line, {file, ++number});
  std::string clean = join(without_tab_indents(*blank.file_lines, file), "\n");
  // yaml-cpp overlooks a missing closing quote if blanks end the file.
  clean.erase(clean.find_last_not_of(" \t\n") + 1);
  std::istringstream stream(clean);
  TreeBuilder builder(blank);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& problem) {
    throw builder.at(problem.mark)
        .error("not valid YAML: " + problem.msg)
        .hint("check the indentation, brackets and quotes; quote text that holds ': ' or starts with * & % @ or `");
  }
  YamlValue root = builder.take_root();
  label_values(root, "");
  return root;
}

std::string YamlValue::source_line() const {
  constexpr size_t kLongest = 300;
  const auto index = static_cast<size_t>(place.line - 1);
  return file_lines && index < file_lines->size() ? (*file_lines)[index].substr(0, kLongest) : "";
}

Error YamlValue::wrong_type(std::string_view expected) const {
  const std::string found = type == Type::kNull   ? "nothing"
                            : type == Type::kList ? "a list"
                            : type == Type::kMap  ? "a map"
                                                  : "'" + scalar + "'";
  return error(fmt::format("{} takes {}, not {}", label.empty() ? "the file" : "'" + label + "'", expected, found));
}

const KeyReaders::mapped_type& YamlValue::reader_in(const KeyReaders& readers) const {
  if (readers.contains(scalar)) return readers.at(scalar);
  const Strings known = keys_of(readers);
  const std::string nearest = did_you_mean(scalar, known);
  throw error(fmt::format("unknown key '{}'{}", scalar, label.empty() ? "" : " under '" + label + "'"))
      .hint(nearest.empty() ? "the keys are " + join(known, ", ") : nearest);
}

void YamlValue::read_keys(const KeyReaders& readers) const {
  for (const auto& [key, value] : fields()) key.reader_in(readers)(value);
}

const std::string& YamlValue::text() const {
  if (type == Type::kMap) throw wrong_type("text").hint("put text in quotes if it holds ': ' or starts with '{'");
  if (type == Type::kNull) throw wrong_type("text").hint("give it a value, or remove it; empty text is written ''");
  if (type != Type::kText) throw wrong_type("text");
  return scalar;
}

std::optional<bool> YamlValue::as_boolean() const {
  if (contains(Strings{"true", "yes", "on"}, to_lower(scalar))) return true;
  if (contains(Strings{"false", "no", "off"}, to_lower(scalar))) return false;
  return std::nullopt;
}

bool YamlValue::boolean() const {
  if (scalar == "1" || scalar == "0") return scalar == "1";
  if (const auto value = as_boolean()) return *value;
  throw wrong_type("true or false");
}

int YamlValue::integer(int least, int most) const {
  int value = 0;
  const char* end = scalar.data() + scalar.size();
  const auto parsed = std::from_chars(scalar.data(), end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end || value < least || value > most) {
    throw wrong_type(fmt::format("a whole number from {} to {}", least, most));
  }
  return value;
}

std::vector<YamlValue> YamlValue::list() const {
  if (type == Type::kNull) return {};
  return type == Type::kList ? items : std::vector<YamlValue>{*this};
}

std::vector<YamlValue> YamlValue::word_list() const {
  std::vector<YamlValue> result;
  for (const YamlValue& item : list()) {
    if (item.type != Type::kText) throw item.wrong_type("a list of words");
    for (auto& word : words(item.scalar, ", \t\n")) {
      result.push_back({Type::kText, std::move(word), {}, label, item.place, file_lines});
    }
  }
  return result;
}

std::vector<Field> YamlValue::fields() const {
  if (type != Type::kMap && type != Type::kNull) throw wrong_type("lines of the form 'key: value'");
  std::vector<Field> result;
  std::vector<Field> merged;
  std::map<std::string, int> first_lines;
  for (size_t i = 0; i + 1 < items.size(); i += 2) {
    const YamlValue& key = items[i];
    if (key.type != Type::kText) throw key.error("a key must be a word");
    const auto [first, is_new] = first_lines.emplace(key.scalar, key.place.line);
    if (!is_new) {
      throw key.error(fmt::format("duplicate key '{}'", key.scalar))
          .hint(fmt::format("merge it with the one on line {}", first->second));
    }
    if (key.scalar != "<<") {
      result.push_back({key, items[i + 1]});
      continue;
    }
    for (const YamlValue& other : items[i + 1].list()) append(merged, other.fields());
  }
  for (Field& field : merged) {
    if (first_lines.emplace(field.key.scalar, 0).second) result.push_back(std::move(field));
  }
  return result;
}

}  // namespace bld::config
