#include "bench/results.hpp"
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include "base/error.hpp"

namespace bld::bench {
namespace {

// Google Benchmark writes these words bare, which JSON forbids.
std::string null_for_non_numbers(std::string_view text) {
  std::string result;
  bool quoted = false;
  while (!text.empty()) {
    const size_t before = text.size();
    for (const std::string_view word : {"NaN", "-NaN", "Infinity", "-Infinity", "nan", "-nan", "inf", "-inf"}) {
      if (quoted || !text.starts_with(word)) continue;
      result += "null";
      text.remove_prefix(word.size());
    }
    if (text.size() != before) continue;
    const std::string_view piece = text.substr(0, quoted && text.front() == '\\' ? 2 : 1);
    quoted ^= piece == "\"";
    result += piece;
    text.remove_prefix(piece.size());
  }
  return result;
}

// Of the object with which the text begins; all of the text if that never closes.
size_t object_length(std::string_view text) {
  int depth = 0;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (quoted && text[i] == '\\') {
      ++i;
    } else if (text[i] == '"') {
      quoted = !quoted;
    } else if (!quoted && (text[i] == '{' || text[i] == '}')) {
      depth += text[i] == '{' ? 1 : -1;
      if (depth == 0) return i + 1;
    }
  }
  return text.size();
}

Json parse_results(std::string_view text, const std::string& origin) {
  constexpr const char* kEncodingHint = "save it as UTF-8; 'iconv -t UTF-8 -f ENCODING' converts it";
  if (trim(text).empty()) throw Error::usage("not valid JSON: it is empty");
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw Error::usage("not valid JSON: it is in UTF-16").hint(kEncodingHint);
  }
  try {
    return parse_json(null_for_non_numbers(text), origin);
  } catch (const Error& error) {
    const Error refusal = Error::usage(error.what());
    throw has_text(error.what(), "ill-formed UTF-8") ? refusal.hint(kEncodingHint) : refusal;
  }
}

}  // namespace

Results read_results(std::string_view text, const std::string& origin) {
  try {
    Results results = read_any_format(parse_results(text, origin));
    number_repeats(results.rows);
    return results;
  } catch (const Error& error) {
    throw error.at({origin});
  }
}

std::optional<Results> find_results(std::string_view output, const std::string& origin) {
  std::optional<Results> all;
  for (size_t list = 0;
       (list = std::min(output.find("\"benchmarks\""), output.find("\"measurements\""))) < output.size();) {
    // All three formats open at the start of a line, and indent whatever object follows on a later one.
    const size_t line = output.rfind("\n{", list);
    const size_t start = line == std::string_view::npos ? output.find('{') : line + 1;
    const size_t end = start < list ? start + object_length(output.substr(start)) : list + 1;
    if (start < list && list < end) {
      const Results more = read_results(output.substr(start, end - start), origin);
      if (!all) all = Results{more.machine};
      append(all->rows, more.rows);
    }
    output.remove_prefix(end);
  }
  if (all) number_repeats(all->rows);
  return all;
}

Json results_json(const Results& results) {
  Json rows = Json::array();
  for (const Measurement& row : results.rows) {
    rows.push_back({{"benchmark", row.benchmark},
                    {"case", row.case_name},
                    {"seconds", row.seconds},
                    {"noise", row.noise ? Json(*row.noise) : Json()}});
  }
  return {{"format", kResultsFormat}, {"machine", results.machine}, {"measurements", std::move(rows)}};
}

void number_repeats(std::vector<Measurement>& rows) {
  std::map<std::pair<std::string, std::string>, int> seen;
  for (Measurement& row : rows) {
    const int count = ++seen[row.key()];
    if (count > 1) row.case_name = trim(fmt::format("{} #{}", row.case_name, count));
  }
}

}  // namespace bld::bench
