#include "fetch/verify.hpp"
#include <fmt/format.h>
#include "base/error.hpp"
#include "base/hash.hpp"
#include "fetch/archive.hpp"
#include "fetch/archive_streams.hpp"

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
  Tally tally({});
  while (const auto block = reader.next_block()) {
    tally.add_bytes(block->bytes.size());
    hash.update(block->bytes);
  }
  return hash.finish();
}

// Throws unless the file is what its name promises. Returns the digest of its content, if it is compressed.
std::optional<std::string> check_form(const fs::path& file) {
  if (is_web_page(file) && !has_ending(file, ".html .htm .xhtml .xml .php")) {
    throw Error::failure("the server sent an HTML page in place of the file");
  }
  const bool compressed = has_ending(file, ".gz .bz2 .xz .zst .lz .lzma");
  // x.tar.sign is none.
  const bool archive = has_ending(file, ".tar .tgz .tbz .tbz2 .txz .tzst .zip .whl .jar") ||
                       (has_ending(file.stem(), ".tar") && (compressed || has_ending(file, ".lz4 .z")));
  if (!archive && !compressed) return content_digest(file);
  if (fs::file_size(file) == 0) throw Error::failure("it is empty");
  // The members come first, as their headers tell of a size past the limit. The compressed stream may end later.
  if (archive) check_members(file, {});
  auto content = hash_content(file);
  if (!content && !archive) throw Error::failure("it is not compressed, though its name says so");
  return content;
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
  if (digest.empty()) return void(check_form(file));
  const std::string received = os::sha256_file(file);
  if (received == digest) return;
  const std::string both = fmt::format("\n  expected {}\n  received {}", digest, received);
  std::optional<std::string> content;
  try {
    content = check_form(file);
  } catch (const Error& error) {
    throw Error::failure(error.what() + both);
  }
  if (content == digest) return;
  throw Error::failure(
      std::string(kWrongDigest) + both +
      (content ? fmt::format("\n  content  {} (uncompressed; as a pin, it outlasts a change of compression)", *content)
               : ""));
}

}  // namespace bld::fetch
