#include "audit/audit.hpp"

#include "audit/calls.hpp"

namespace bld::audit {

AuditReport audit_variant(const VariantInput& input) {
  AuditReport report;
  const std::vector<Call> calls = read_calls(input.shim_folder);
  const CacheCounts cache = read_cache_counts(input.shim_folder);
  report.compiler_calls = static_cast<int>(calls.size());
  report.cache_hits = cache.hits;
  report.cache_misses = cache.misses;
  return report;
}

}  // namespace bld::audit
