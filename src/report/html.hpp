#pragma once

#include "model/event.hpp"

namespace bld::report {

// A point of the ratio plot.
struct Ratio {
  std::string label;
  double ratio = 1;    // the new time over the reference's
  double noise = 0;    // a fraction; the bar reaches this far to either side
  std::string status;  // "SAME", "FAST" or "SLOW"
};

// A table of plain text. A cell may have several lines.
struct Section {
  std::string heading;
  Strings columns;
  std::vector<Strings> rows;
};

// One page that loads nothing. Every text is escaped here, and a part with nothing to show is
// left out.
std::string html(const std::string& title, const std::vector<Event>& events, const std::vector<Ratio>& ratios = {},
                 const std::vector<Section>& sections = {});
// The page of a plain build, titled by its targets. The events begin with their RunStarted.
std::string build_html(const std::vector<Event>& events);

}  // namespace bld::report
