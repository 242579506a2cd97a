#include "audit/hidden_hashes.hpp"

#include <fmt/format.h>

#include <cstring>
#include <set>

#include "audit/hash_pieces.hpp"
#include "audit/packed_files.hpp"
#include "base/path_forms.hpp"
#include "base/pyc.hpp"
#include "elf/info.hpp"
#include "elf/layout.hpp"
#include "elf/sections.hpp"

namespace bld::audit {
namespace {

// Bytes that no text has, and that a digest or a compressed stream has many of.
bool is_noise(std::string_view bytes) {
  constexpr int kMostOddBytes = 2;
  int odd = 0;
  unsigned before = 0;
  for (size_t i = 0; i < bytes.size() && odd <= kMostOddBytes; ++i) {
    const unsigned byte = static_cast<unsigned char>(bytes[i]);
    const bool is_control = byte > 0 && byte < ' ' && (byte < '\a' || byte > '\r') && byte != '\x1b';
    if (is_control || byte >= 0xf8 || ((byte & 0xc0U) == 0x80 && before < 0x80)) ++odd;
    before = byte;
  }
  return odd > kMostOddBytes;
}

// By the whole header that gzip writes on Unix, since its first bytes alone occur in any large program.
bool embeds_gzip(std::string_view bytes) {
  for (size_t at = 0; (at = find_bytes(bytes, "\x1f\x8b\x08", at)) != std::string_view::npos; ++at) {
    if (at + 9 < bytes.size() && (bytes[at + 3] & ~8) == 0 && bytes[at + 9] == 3) return true;
  }
  return false;
}

// A pickle of nothing but containers, numbers and text, which it stores as it is. pickletools.py has the codes.
bool is_plain_pickle(std::string_view bytes) {
  // By the number of bytes that follow the code.
  static const std::map<size_t, std::string_view> codes{{0, "(N]})aesutRb\x81\x85\x86\x87\x88\x89\x8f\x90\x91\x93\x94"},
                                                        {1, "Khq\x80\x8c"},
                                                        {2, "M"},
                                                        {4, "JjrX"},
                                                        {8, "G\x95"}};
  if (!bytes.starts_with('\x80')) return false;
  while (bytes.size() > 1) {
    const auto code =
        std::ranges::find_if(codes, [&](const auto& next) { return has_text(next.second, bytes.substr(0, 1)); });
    if (code == codes.end() || code->first >= bytes.size()) return false;
    size_t text = 0;
    if (bytes[0] == 'X' || bytes[0] == '\x8c') std::memcpy(&text, &bytes[1], code->first);
    bytes.remove_prefix(std::min(bytes.size(), 1 + code->first + text));
  }
  return bytes == ".";
}

class HidingPlaces {
 public:
  HidingPlaces(const StampedTree& tree, const std::string& own_hash, const Given& given)
      : tree_(tree), given_(given), pieces_(tree.labels, own_hash) {}

  std::string find() {
    for (const FileEntry& file : tree_.files) {
      name_ = file.path;
      std::string problem = look(file.path + " " + file.target, true);
      if (problem.empty() && file.is_file()) problem = look_into(file);
      if (!problem.empty() && !(file.is_file() && is_given(tree_.folder / file.path))) return file.path + " " + problem;
    }
    explain_digests();
    if (digests_.empty()) return "";
    return fmt::format("{} holds {}, which may be a digest of a path", digests_.begin()->second,
                       digests_.begin()->first);
  }

 private:
  std::string look(std::string_view bytes, bool for_words, bool has_tables = false) {
    bool found = false;
    const auto take_word = [&](std::string_view word) {
      if (!has_tables || !is_monotonous(word)) digests_.emplace(word, name_);
    };
    const auto take = [&](std::string_view part) {
      found = found || pieces_.lie_in(part) || (for_words && pieces_.has_short_form(part));
      if (for_words) visit_digests(part, take_word);
    };
    size_t done = 0;
    visit_stamps(bytes, tree_.labels, [&](size_t at, const auto& /*stamp*/) {
      take(bytes.substr(done, at - done));
      done = at + kHashLength;
    });
    take(bytes.substr(done));
    return found ? "holds a hash in pieces or in another spelling" : "";
  }

  std::string look_into(const FileEntry& entry) {
    const fs::path path = tree_.folder / entry.path;
    const os::MappedFile file(path);
    const bool stamped = is_stamped(file.bytes(), tree_.labels);
    if (!stamped) plain_digests_.push_back(entry.sha256);
    std::string problem;
    const auto take = [&](const std::string& next) { problem = problem.empty() ? next : problem; };

    if (elf::visit_parts(
            path, [&](const elf::Part& part) { take(look_at_code(part, stamped)); }, true)) {
      if (stamped && file.bytes().starts_with("\177ELF") &&
          elf::inspect(path).value_or(elf::Info()).kind == elf::Info::Kind::kOther)
        take("is a debug file, of which another holds the checksum");
      if (is_noise(elf::payload_of(file.bytes())) || embeds_gzip(file.bytes())) take("carries packed data");
      return problem.empty() ? look(file.bytes(), false) : problem;
    }
    bool is_packed = false;
    const auto look_at_member = [&](const PackedBytes& next) {
      is_packed = true;
      take(is_stamped(next.bytes, tree_.labels) ? "holds a hash in an archive" : look(next.bytes, true));
    };
    if (!visit_packed_files(path, {.bytes = look_at_member}).empty()) return "is an archive that bld cannot read";
    if (is_packed) return problem;
    if (path.extension() == ".pyc") return look_at_bytecode(path, file.bytes());
    if (path.extension() != ".mo" && is_noise(file.bytes()) && !is_plain_pickle(file.bytes()))
      return "is data that bld cannot look into";
    return look(file.bytes(), true);
  }

  std::string look_at_code(const elf::Part& part, bool stamped) {
    if (part.sections.empty()) return "holds a compiler's bytecode";
    const bool has_debug = std::ranges::any_of(part.sections, &elf::Section::is_debug);
    for (const elf::Section& section : part.sections) {
      const std::string& name = section.name;
      if (section.compressed || has_text(name, "fatbin") || name.starts_with(".gnu.lto_") ||
          name.starts_with(".zdebug") || name == ".llvm.lto" || name == ".gnu_debugdata")
        return "has the packed section " + name;
      if (name == ".comment" && has_debug && has_text(section.bytes, "clang"))
        return "has clang's debug information, with a digest of each source";
      if (name == ".comment" && stamped && holds_any(section.bytes, {"LLD", "mold"}))
        return "is from a linker that orders strings by their digests";
      if (name == ".note.gnu.build-id" && stamped && !section.bytes.ends_with(kSettledBuildId))
        return "has a build id that follows its paths";
      if (!name.starts_with(".rodata") && !name.starts_with(".data")) continue;
      if (std::string problem = look(section.bytes, true, true); !problem.empty()) return problem;
    }
    return "";
  }

  std::string look_at_bytecode(const fs::path& path, std::string_view bytes) {
    if (!fs::is_regular_file(pyc::source_of(path))) return look(bytes, true);
    const os::MappedFile source(pyc::source_of(path));
    const bool is_current = pyc::has_digest(bytes) && pyc::is_made_from(bytes, source.bytes());
    if (is_stamped(source.bytes(), tree_.labels) || (pyc::has_digest(bytes) && !is_current))
      return "holds a digest of a source that may name a prefix";
    // Instructions often spell hexadecimal words. The words that matter are in the source too.
    return look(bytes, !is_current);
  }

  const std::multimap<std::uintmax_t, fs::path>& given_files() {
    if (std::exchange(listed_, true)) return given_files_;
    for (const fs::path& path : given_.paths) {
      if (fs::is_regular_file(path)) given_files_.emplace(fs::file_size(path), path);
      for (const auto& name : fs::is_directory(path) ? os::regular_files(path) : Strings())
        given_files_.emplace(fs::file_size(path / name), path / name);
    }
    return given_files_;
  }

  bool is_given(const fs::path& path) {
    const os::MappedFile file(path);
    const auto [first, end] = given_files().equal_range(file.bytes().size());
    return std::any_of(first, end,
                       [&](const auto& other) { return os::MappedFile(other.second).bytes() == file.bytes(); });
  }

  // Leaves those that the build has made up.
  void explain_digests() {
    const auto forget = [&](std::string_view word) { digests_.erase(std::string(word)); };
    visit_digests(given_.text, forget);
    for (size_t i = 0; i < plain_digests_.size() && !digests_.empty(); ++i)
      std::ranges::for_each(digest_spellings(plain_digests_[i]), forget);
    if (digests_.empty()) return;
    for (const auto& [size, path] : given_files()) {
      if (digests_.empty()) return;
      visit_digests(os::MappedFile(path).bytes(), forget);
      visit_packed_files(path, {.bytes = [&](const PackedBytes& next) { visit_digests(next.bytes, forget); }});
    }
  }

  const StampedTree& tree_;
  const Given& given_;
  HashPieces pieces_;
  std::string name_;                            // of the file at hand
  std::map<std::string, std::string> digests_;  // each word that looks like one, with a file that holds it
  Strings plain_digests_;                       // of the files that hold no hash
  std::multimap<std::uintmax_t, fs::path> given_files_;
  bool listed_ = false;
};

std::string masked_file_digest(std::string_view bytes, const FileEntry& file, const Stamps& labels,
                               const Strings& root_names) {
  if (!file.holds_root && !is_stamped(bytes, labels)) return file.sha256;
  Sha256 digest;
  const auto add = [&](std::string_view part, const std::string& label) {
    for (size_t at = 0; (at = find_bytes(part, root_names.back())) != std::string_view::npos;) {
      digest.update(part.substr(0, at));
      digest.update("\1root\1");
      part.remove_prefix(at);
      part.remove_prefix(
          std::ranges::find_if(root_names, [&](const auto& name) { return part.starts_with(name); })->size());
    }
    digest.update(part);
    digest.update(label);
  };
  size_t done = 0;
  visit_stamps(bytes, labels, [&](size_t at, const auto& stamp) {
    add(bytes.substr(done, at - done), stamp.second);
    done = at + kHashLength;
  });
  add(bytes.substr(done), "");
  return digest.finish();
}

}  // namespace

std::string masked_digest(const StampedTree& tree, const Strings& root_names) {
  HashInputs entries;
  for (const FileEntry& file : tree.files) {
    const std::string content = file.is_file() ? masked_file_digest(os::MappedFile(tree.folder / file.path).bytes(),
                                                                    file, tree.labels, root_names)
                                               : restamped(file.target, tree.labels);
    entries.push_back({restamped(file.path, tree.labels), fmt::format("{} {} {} {}", static_cast<int>(file.type),
                                                                      file.mode, file.earlier_lines, content)});
  }
  std::ranges::sort(entries, {}, &HashInput::label);
  return hash_inputs(entries);
}

bool holds_a_hash(const StampedTree& tree) {
  return std::ranges::any_of(tree.files, [&](const FileEntry& file) {
    return is_stamped(file.path + " " + file.target, tree.labels) ||
           (file.is_file() && is_stamped(os::MappedFile(tree.folder / file.path).bytes(), tree.labels));
  });
}

std::string hiding_place(const StampedTree& tree, const std::string& own_hash, const Given& given) {
  return HidingPlaces(tree, own_hash, given).find();
}

}  // namespace bld::audit
