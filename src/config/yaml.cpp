#include "config/yaml.hpp"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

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
    return Error::usage(fmt::format("this line holds {}", name))
        .at(place, rpmspec::shown_line(line))
        .hint(std::string(cure));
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

}  // namespace bld::config
