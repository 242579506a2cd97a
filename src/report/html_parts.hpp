#pragma once

#include "report/html.hpp"
#include "report/table.hpp"

// The pieces of the page. Each returns markup, or nothing if it has nothing to show.
namespace bld::report::markup {

// The one way for a text to become markup.
std::string text(std::string_view plain);
// `inner` is markup; the other two are the code's own words.
std::string element(std::string_view name, std::string_view classes, std::string_view inner);
// The cells are markup.
std::string table(const Strings& columns, const std::vector<Strings>& rows, std::string_view classes = "");
// A coloured word. `tone` is "good", "bad", "warn" or "plain".
std::string pill(std::string_view tone, std::string_view word);

extern const std::string_view kStyleSheet;
std::string overview(const std::vector<Event>& events);
std::string matrix(const std::vector<Event>& events);
std::string failures(const std::vector<Event>& events);
std::string findings(const std::vector<Event>& events);
std::string notes(const std::vector<Event>& events);
std::string timeline(const std::vector<Event>& events);
std::string ratio_plot(const std::vector<Ratio>& ratios);

}  // namespace bld::report::markup
