#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "change/outcome.hpp"
#include "report/table.hpp"

namespace bld::change {
namespace {

// A log may hold any bytes, and XML only UTF-8.
std::string xml_text(const std::string& text) {
  const std::string quoted = Json(report::printable(text)).dump(-1, ' ', false, Json::error_handler_t::replace);
  const std::string valid = Json::parse(quoted).get<std::string>();
  return xml_escape(replace_all(replace_all(valid, "\uFFFE", "?"), "\uFFFF", "?"));
}

std::string failure_element(const Failure& failure) {
  return fmt::format(R"(<failure type="{}" message="{}">{}</failure>)", xml_text(failure.phase),
                     xml_text(split(failure.message, '\n').front()),
                     xml_text(failure.message + "\n" + join(failure.tail, "\n")));
}

}  // namespace

std::string write_junit(const Outcome& outcome) {
  std::string cases;
  int skipped = 0;
  const auto add = [&](const std::string& group, const std::string& name, double seconds, const std::string& body) {
    cases += fmt::format("    <testcase classname=\"{}\" name=\"{}\" time=\"{:.3f}\">{}</testcase>\n", xml_text(group),
                         xml_text(name), seconds, body);
  };
  std::vector<Failure> left = outcome.failures;
  for (const Job& job : outcome.jobs) {
    const auto own = std::ranges::find_if(left, [&](const Failure& failure) {
      return failure.package == job.package && failure.level == job.level && failure.presets == job.presets;
    });
    std::string body;
    if (own != left.end()) {
      body = failure_element(*own);
      left.erase(own);
    } else if (job.result != "passed") {
      body = fmt::format(R"(<skipped message="{}"/>)", job.result == "skipped"
                                                           ? "an earlier step failed"
                                                           : "not tested: its build needs a machine of that level");
      ++skipped;
    }
    add(job.package, describe_place(job.level, job.presets), job.seconds, body);
  }
  for (const Failure& failure : left) {
    add(failure.package.empty() ? "change" : failure.package,
        describe_place(std::string(trim(failure.level + " " + failure.phase)), failure.presets), 0,
        failure_element(failure));
  }
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "  <testsuite name=\"bld\" tests=\"{}\" failures=\"{}\" errors=\"0\" skipped=\"{}\">\n{}  </testsuite>\n"
      "</testsuites>\n",
      outcome.jobs.size() + left.size(), outcome.failures.size(), skipped, cases);
}

}  // namespace bld::change
