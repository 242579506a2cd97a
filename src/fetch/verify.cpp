#include "fetch/verify.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "fetch/archive.hpp"
#include "fetch/archive_reader.hpp"

namespace bld::fetch {
namespace {

bool has_ending(const fs::path& file, std::string_view endings) {
  return contains(words(endings), to_lower(file.extension().string()));
}

bool is_web_page(const fs::path& file) {
  const std::string head = to_lower(first_bytes(file, 1024));
  std::string_view text = head;
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  return trim(text).starts_with('<') &&
         (has_text(text, "<!doctype html") || has_text(text, "<html") || has_text(text, "<body"));
}

std::optional<std::string> hash_content(const fs::path& file) {
  ArchiveReader reader(file, ArchiveReader::Mode::kStream);
  if (!reader.is_compressed() || reader.next_entry() == nullptr) return std::nullopt;
  Sha256 hash;
  while (const auto block = reader.next_block()) {
    if (block->offset > UnpackLimits{}.bytes) {
      throw Error::failure("it unpacks to more than the limit of " + format_bytes(UnpackLimits{}.bytes));
    }
    hash.update(block->bytes);
  }
  return hash.finish();
}

void check_form(const fs::path& file) {
  if (is_web_page(file) && !has_ending(file, ".html .htm .xhtml .xml .php")) {
    throw Error::failure("the server sent an HTML page in place of the file");
  }
  const bool archive =
      has_ending(file, ".tar .tgz .tbz .tbz2 .txz .tzst .zip .whl .jar") || has_ending(file.stem(), ".tar");
  const bool compressed = has_ending(file, ".gz .bz2 .xz .zst .lz .lzma");
  if (!archive && !compressed) return;
  if (fs::file_size(file) == 0) throw Error::failure("it is empty");
  // The members may end before the compressed stream does, so each is read to its own end.
  if (!hash_content(file) && !archive) throw Error::failure("it is not compressed, though its name says so");
  if (!archive) return;
  ArchiveReader reader(file, ArchiveReader::Mode::kMembers);
  while (reader.next_entry() != nullptr) {
  }
}

}  // namespace

std::optional<std::string> content_digest(const fs::path& file) {
  try {
    return hash_content(file);
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool has_digest(const fs::path& file, const std::string& digest) {
  return os::sha256_file(file) == digest || content_digest(file) == digest;
}

void verify_download(const fs::path& file, const std::string& digest) {
  if (digest.empty()) return check_form(file);
  if (has_digest(file, digest)) return;
  std::string problem(kWrongDigest);
  try {
    check_form(file);
  } catch (const Error& error) {
    problem = error.what();
  }
  problem += fmt::format("\n  expected {}\n  received {}", digest, os::sha256_file(file));
  if (const auto content = content_digest(file)) {
    problem += fmt::format("\n  content  {} (uncompressed; as a pin, it outlasts a change of compression)", *content);
  }
  throw Error::failure(problem);
}

}  // namespace bld::fetch
