#include "audit/secrets.hpp"

#include <sys/stat.h>
#include "base/secrets.hpp"
#include "os/files.hpp"

namespace bld::audit {

std::vector<Finding> find_secrets(const fs::path& tree, const std::vector<FileEntry>& files) {
  std::vector<Finding> findings;
  if (!knows_secrets()) return findings;
  for (const FileEntry& file : files) {
    if (!holds_secret(file.is_file() ? os::MappedFile(tree / file.path).bytes() : file.target)) continue;
    const bool open = !file.is_file() || (file.mode & S_IROTH) != 0;
    findings.push_back({open ? Finding::Severity::kError : Finding::Severity::kWarning, "secrets", file.path,
                        open ? "holds a password or a token, and all may read it; leave the secret out, or chmod 600 it"
                             : "holds a password or a token, so the package cannot be pushed or exported"});
  }
  return findings;
}

void hide_secrets(AuditReport& report) {
  for (Finding& finding : report.findings) {
    finding.message = without_secrets(finding.message);
    for (auto& detail : finding.details) detail.second = without_secrets(detail.second);
  }
}

}  // namespace bld::audit
