// After the audit has refused a package, a directive that only the audit reads needs no second build.
#include <sys/stat.h>
#include "audit/packed_files.hpp"
#include "base/path_forms.hpp"
#include "engine/lineage.hpp"
#include "engine/variant_build.hpp"
#include "finish/restamp.hpp"
#include "store/artifact.hpp"

namespace bld::engine {
namespace {

// Changes when someone works in the failed build.
std::string stamp_of_files(const fs::path& workspace) {
  Sha256 hash;
  for (const char* folder : {"files/build", "stage"}) {
    for (const auto& name : os::list_tree(workspace / folder)) {
      struct stat status {};
      ::lstat((workspace / folder / name).c_str(), &status);
      hash.update(fmt::format("{} {} {} {}\n", status.st_ctim.tv_sec, status.st_ctim.tv_nsec, name.size(), name));
    }
  }
  return hash.finish();
}

// Cut into pieces, or compressed.
bool hides_hash(const fs::path& tree, const std::string& hash) {
  constexpr size_t kPiece = 8;
  Strings pieces;
  for (size_t at = 0; at + kPiece <= hash.size(); ++at) pieces.push_back(hash.substr(at, kPiece));
  return std::ranges::any_of(os::regular_files(tree), [&](const std::string& name) {
    return holds_any(os::MappedFile(tree / name).bytes(), pieces);
  });
}

bool packs_hash(const fs::path& tree, const std::string& hash) {
  bool found = false;
  const auto look = [&](const audit::PackedBytes& next) { found = found || holds_any(next.bytes, {hash}); };
  for (const auto& name : os::regular_files(tree))
    found = !audit::visit_packed_files(tree / name, {.bytes = look}).empty() || found;
  return found;
}

}  // namespace

// All that the files were made from, with the spec as it expands and without the package's own hash.
std::string VariantBuild::recipe_digest() const {
  return Lineage{making_digest(job_, variant_, for_one_job_, workspace_, {{package_.hash, ""}}),
                 artifact_.lineage.against}
      .key();
}

void VariantBuild::keep() {
  if (!finished_ || !job_.settings.sandbox) return;
  Manifest built = manifest();
  record_reads(built.variants.emplace_back(artifact_));
  const Json record{{"manifest", write_manifest(built)},
                    {"recipe", recipe_digest()},
                    {"expect", recipe_.expect},
                    {"files", stamp_of_files(workspace_.folder())},
                    {"before_check", before_check_},
                    {"appended", sections_.appended_files()},
                    {"accesses", sections_.encoded_accesses()}};
  os::write_file(workspace_.folder() / kKeptRecord, dump_json(record, -1));
}

void VariantBuild::resume(const fs::path& kept) {
  if (!os::is_present(kept / kKeptRecord) || !job_.settings.sandbox) return;
  const Json record = parse_json(os::read_file(kept / kKeptRecord), kept / kKeptRecord);
  const Manifest built = read_manifest(record.at("manifest").get<std::string>(), kept / kKeptRecord);
  const Artifact& before = built.variants.front();
  const bool same_directives = built.dispatches == recipe_.dispatches && record.at("expect") == Json(recipe_.expect) &&
                               built.host_libraries == package_.host_libraries;
  if (same_directives || record.at("recipe") != recipe_digest() || record.at("files") != stamp_of_files(kept)) return;
  const Strings before_check = record.at("before_check");
  for (const auto& name : before_check.empty() ? Strings() : os::list_tree(kept / "files/build")) {
    if (!std::ranges::binary_search(before_check, name)) os::remove_tree(kept / "files/build" / name);
  }
  if (built.hash != package_.hash) {
    const Stamps stamps{{built.hash, package_.hash}};
    const bool packed = packs_hash(kept / "stage", built.hash);
    if (!packed) finish::restamp(kept / "stage", stamps);
    if (packed || hides_hash(kept / "stage", built.hash))
      return phases_.note("the refused build's files hold its hash compressed or in pieces, so it is built again");
    for (const char* folder : {"files/build", "files/shim"}) finish::restamp(kept / folder, stamps);
  }

  const std::array records{shim_format::kLogFile, shim_format::kAccessFile};
  for (const auto name : records)
    os::write_file(workspace_.shim_folder() / name, os::read_if_exists(kept / "files/shim" / name).value_or(""));
  sections_.restore(record.at("accesses").get<std::string>(), record.at("appended"));
  Artifact now = artifact_;
  record_reads(now);
  if (now.reads != before.reads) {
    for (const auto name : records) fs::remove(workspace_.shim_folder() / name);
    phases_.note("what the refused build read has changed, so it is built again");
    return sections_.restore("", {});
  }
  for (const char* folder : {"stage", "files/build"}) {
    os::remove_tree(workspace_.folder() / folder);
    fs::rename(kept / folder, workspace_.folder() / folder);
  }
  os::append_file(workspace_.log(), os::MappedFile(kept / "log").bytes());
  artifact_.files = store::scan_tree(workspace_.stage().tree(), machine_.store.root());
  artifact_.library_dirs = before.library_dirs;
  artifact_.kept = before.kept;
  artifact_.mixing = before.mixing;
  artifact_.audit.debug = before.audit.debug;

  finished_ = resumed_ = true;
  phases_.note("only what the audit reads has changed, so it takes the files of the refused build");
}

}  // namespace bld::engine
