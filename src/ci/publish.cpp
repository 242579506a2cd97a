#include "ci/publish.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace bld::ci {

void clear_results(const fs::path& out) {
  std::error_code failure;
  fs::create_directories(out, failure);
  if (failure) throw Error::usage(fmt::format("--out: cannot make {}: {}", out.string(), failure.message()));
  for (const char* name : {"summary.md", "report.json", "junit.xml", "report.html", "install.sh"})
    fs::remove(out / name);
}

void publish(Outcome& outcome, Side*, const Request& request) {
  const fs::path out = os::absolute_path(request.out);
  os::write_file(out / "junit.xml", write_junit(outcome));
  os::write_file(out / "report.json", dump_json(outcome_json(outcome)));
  os::write_file(out / "summary.md", write_summary(outcome));
}

}  // namespace bld::ci
