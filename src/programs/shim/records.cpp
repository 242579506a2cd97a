#include "programs/shim/records.hpp"

#include <algorithm>
#include <unordered_set>

#include "trace/tracer.hpp"

namespace bld::shim {
namespace {

using os::Access;

bool is_foreign(const Settings& settings, const Access& access) {
  const auto starts_it = [&](const std::string& start) { return access.path.starts_with(start); };
  return std::ranges::none_of(settings.ignored, starts_it) || std::ranges::any_of(settings.recorded, starts_it);
}

}  // namespace

int run_compiler(const std::function<void()>& start, std::vector<Access>& accesses) {
  // The inode and the size: other builds make links to our file, which moves its ctime.
  std::string self = os::stamp_of("/proc/self/exe");
  self.resize(self.find('.', self.find('.') + 1) + 1);
  const auto see = [&](Access access) {
    if (!access.stamp.starts_with(self)) accesses.push_back(std::move(access));
  };
  return trace::run_traced(start, {trace::Tracing::Subject::kCompiler, see});
}

bool record_call(const Settings& settings, const std::string& folder, const Call& call, std::string_view cache,
                 const std::vector<Access>& accesses) {
  using shim_format::Field;
  using shim_format::put;
  // The NUL ends a field that a killed writer may have left open.
  std::string bytes(1, '\0');
  const auto put_all = [&](Field field, const Words& words) {
    for (const std::string& word : words) put(bytes, field, word);
  };
  put(bytes, Field::kBegin, shim_format::kVersion);
  put(bytes, Field::kCompiler, base_name(settings.name));
  put(bytes, Field::kFolder, folder);
  put(bytes, Field::kMode, std::string(1, static_cast<char>(call.mode)));
  put_all(Field::kArgument, call.added);
  put_all(Field::kArgument, call.arguments);
  put_all(Field::kOption, call.options);
  put_all(Field::kSource, call.sources);
  put_all(Field::kInput, call.inputs);
  put_all(Field::kAdded, call.added);
  put(bytes, Field::kOutput, call.output);
  put(bytes, Field::kCache, cache);
  for (const Access& access : accesses) {
    if (access.kind != Access::Kind::kRead || !access.found_file() || !access.path.ends_with(".a")) continue;
    if (is_foreign(settings, access)) put(bytes, Field::kArchive, access.path);
  }
  put(bytes, Field::kEnd, "");
  return append_to_file(settings.folder + "/" + std::string(shim_format::kLogFile), bytes);
}

bool record_accesses(const Settings& settings, const Call& call, const std::vector<Access>& accesses) {
  const std::string file = settings.folder + "/" + std::string(shim_format::kAccessFile);
  // Thousands of compiles use the same headers.
  const std::string log = read_regular_file(file).value_or("");
  std::unordered_set<std::string_view> known(log.size() / 32);
  for (size_t start = 0, end = 0; (end = log.find('\0', start)) != std::string::npos; start = end + 1) {
    known.insert(std::string_view(log).substr(start, end + 1 - start));
  }
  std::string bytes;
  std::unordered_set<std::string_view> written;
  const auto is_source = [&](const Access& access) {
    if (!settings.records_sources || access.kind != Access::Kind::kRead || !access.found_file() || access.by_loader)
      return false;
    const std::string& path = access.path;
    if (written.contains(path) || path.starts_with("/proc/") || path.starts_with("/sys/")) return false;
    return path.ends_with(".a") || (!call.sources.empty() && !path.ends_with(".o"));
  };
  for (const Access& access : accesses) {
    if (access.writes()) written.insert(access.path);
    if (access.kind != Access::Kind::kUnknown &&
        (access.writes() || !(is_foreign(settings, access) || is_source(access))))
      continue;
    if (const std::string field = os::encode(access); !known.contains(field)) bytes += field;
  }
  return bytes.empty() || append_to_file(file, '\0' + bytes);
}

}  // namespace bld::shim
