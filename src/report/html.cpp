#include "report/html.hpp"

#include <fmt/format.h>

#include "base/hash.hpp"
#include "report/html_parts.hpp"

namespace bld::report {
namespace markup {

std::string text(std::string_view plain) { return xml_escape(printable(plain)); }

std::string element(std::string_view name, std::string_view classes, std::string_view inner) {
  if (classes.empty()) return fmt::format("<{0}>{1}</{0}>", name, inner);
  return fmt::format("<{0} class=\"{1}\">{2}</{0}>", name, classes, inner);
}

std::string table(const Strings& columns, const std::vector<Strings>& rows, std::string_view classes) {
  if (rows.empty()) return "";
  const auto line = [](const Strings& cells, std::string_view kind) {
    std::string inner;
    for (const auto& cell : cells) inner += element(kind, "", cell);
    return element("tr", "", inner) + "\n";
  };
  std::string body;
  for (const Strings& row : rows) body += line(row, "td");
  const std::string head = columns.empty() ? "" : element("thead", "", line(columns, "th"));
  return element("div", "scroll", element("table", classes, head + element("tbody", "", body)));
}

std::string pill(std::string_view tone, std::string_view word) {
  return element("span", fmt::format("pill {}", tone), text(word));
}

}  // namespace markup
namespace {

// The policy is a second fence behind the escaping.
constexpr std::string_view kPageStart = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-DIGEST='">
<meta name="viewport" content="width=device-width, initial-scale=1">
)";

// It only reads the page's text, and hides what does not match.
constexpr std::string_view kFilter = R"js(
const box = document.getElementById("filter");
box.hidden = false;
box.addEventListener("input", () => {
  const words = box.value.toLowerCase().split(/\s+/);
  for (const item of document.querySelectorAll("article, tbody tr, .lane:not(:first-child)")) {
    const text = item.textContent.toLowerCase();
    item.hidden = !words.every(word => text.includes(word));
  }
  for (const fold of document.querySelectorAll("details")) fold.open = box.value != "";
});
)js";

std::string plain_table(Section section) {
  for (auto& name : section.columns) name = markup::text(name);
  for (Strings& row : section.rows) {
    for (auto& cell : row) cell = markup::text(cell);
  }
  return markup::table(section.columns, section.rows, "lines");
}

}  // namespace

std::string html(const std::string& title, const std::vector<Event>& events, const std::vector<Ratio>& ratios,
                 const std::vector<Section>& sections) {
  std::string links;
  std::string parts;
  const auto add = [&](const std::string& id, const std::string& heading, const std::string& inner) {
    if (inner.empty()) return;
    links += fmt::format("<a href=\"#{}\">{}</a>\n", id, markup::text(heading));
    parts += fmt::format("<section id=\"{}\">\n<h2>{}</h2>\n{}\n</section>\n", id, markup::text(heading), inner);
  };
  add("failures", "Failures", markup::failures(events));
  add("matrix", "Packages", markup::matrix(events));
  for (size_t i = 0; i < sections.size(); ++i) {
    add(fmt::format("section-{}", i + 1), sections[i].heading, plain_table(sections[i]));
  }
  add("ratios", "Benchmarks", markup::ratio_plot(ratios));
  add("findings", "Audit", markup::findings(events));
  add("timeline", "Timeline", markup::timeline(events));
  add("notes", "Notes", markup::notes(events));
  if (lines(links).size() < 2) links.clear();
  // A few rows need none, and the page then runs no script.
  constexpr size_t kFewRows = 20;
  size_t rows = 0;
  for (size_t at = 0; (at = parts.find("<tr>", at)) != std::string::npos; ++at) ++rows;
  if (rows > kFewRows) {
    links +=
        R"(<input id="filter" type="search" placeholder="Filter: a package, a level, failed" aria-label="Filter" hidden>)";
    parts += markup::element("script", "", kFilter);
  }
  return fmt::format(
      "{0}<title>{1}</title>\n<style>{2}</style>\n</head>\n<body>\n<header>\n<h1>{1}</h1>\n{3}\n"
      "</header>\n<nav>{4}</nav>\n<main>\n{5}</main>\n</body>\n</html>\n",
      replace_all(kPageStart, "DIGEST", base64(from_hex(sha256(kFilter)))), markup::text(title), markup::kStyleSheet,
      markup::overview(events), links, parts);
}

std::string build_html(const std::vector<Event>& events) {
  return html("bld build " + join(std::get<event::RunStarted>(events.at(0).body).targets, " "), events);
}

}  // namespace bld::report
