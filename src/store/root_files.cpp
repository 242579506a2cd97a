#include "store/root_files.hpp"

#include <fmt/format.h>

#include "store/artifact.hpp"

namespace bld::store {
namespace {

// What one package has given to a file.
struct Share {
  const Manifest* owner;
  RootFile whole;                    // as its build left it
  std::optional<std::string> block;  // if it only appended
};

std::optional<Share> share_of(const Manifest& manifest, const fs::path& prefix, const FileEntry& entry) {
  const auto whole = RootFile::read(kept_root_files(prefix, manifest.variants.front().level) / entry.path);
  if (!whole) return std::nullopt;
  Share share{&manifest, *whole};
  if (entry.earlier_lines < 0) return share;
  size_t start = 0;
  for (int line = 0; line < entry.earlier_lines; ++line) start = whole->bytes.find('\n', start) + 1;
  share.block = whole->bytes.substr(start);
  return share;
}

void add_block(std::string& text, const std::string& block) {
  if (!text.empty() && !text.ends_with('\n') && !block.empty()) text += '\n';
  text += block;
}

// Takes out the last place where the block stands as whole lines.
bool cut_block(std::string& text, std::string block) {
  if (block.empty()) return false;
  if (!block.ends_with('\n')) block += '\n';
  const size_t at = ("\n" + text + (text.ends_with('\n') ? "" : "\n")).rfind("\n" + block);
  if (at != std::string::npos) text.erase(at, block.size());
  return at != std::string::npos;
}

bool depends_on(const Manifest& manifest, const std::string& name) {
  return find_by(manifest.dependencies, name, &Dependency::name) != nullptr ||
         find_by(manifest.inputs, "build dependency " + name, &HashInput::label) != nullptr;
}

// The installed packages that wrote below the root. Reading them all is slow, so it waits until a file is contested.
class Writers {
 public:
  explicit Writers(const Store& store) : store_(store) {}

  // Dependencies first.
  std::vector<Share> shares_in(const std::string& path) {
    std::vector<Share> shares;
    for (const Manifest& manifest : packages()) {
      for (const FileEntry& entry : manifest.variants.front().root_files) {
        auto share = entry.path == path ? share_of(manifest, store_.prefix(manifest), entry) : std::nullopt;
        if (share) shares.push_back(std::move(*share));
      }
    }
    return shares;
  }

  // What the root has now of all their files.
  RootFiles present() {
    RootFiles files;
    for (const Manifest& manifest : packages()) {
      for (const FileEntry& entry : manifest.variants.front().root_files)
        files[entry.path] = RootFile::read(store_.root() / entry.path);
    }
    return files;
  }

 private:
  const std::vector<Manifest>& packages() {
    if (packages_) return *packages_;
    packages_.emplace();
    for (const fs::path& directory : store_.directories()) {
      if (!os::is_present(kept_root_files(store_.root() / directory, ""))) continue;
      // What a damaged package wrote counts as the user's, and stays.
      if_possible([&] { packages_->push_back(store_.find(directory).value()); });
    }
    std::ranges::stable_sort(*packages_, {}, [](const Manifest& package) { return package.dependencies.size(); });
    return *packages_;
  }

  const Store& store_;
  std::optional<std::vector<Manifest>> packages_;
};

// Leaves the file's start, and returns the shares whose blocks it has cut off, in order.
std::vector<Share> cut_blocks(RootFile& file, const std::vector<Share>& shares) {
  std::vector<Share> cut;
  for (auto share = shares.rbegin(); share != shares.rend() && !file.link; ++share) {
    if (share->block && cut_block(file.bytes, *share->block)) cut.insert(cut.begin(), *share);
  }
  return cut;
}

// The package that wrote all of the file, or else all that is left of it without the blocks.
const Share* author_of(const RootFile& file, const RootFile& start, const std::vector<Share>& shares) {
  for (const RootFile* text : {&file, &start}) {
    for (const Share& share : shares) {
      if (!share.block && share.whole == *text) return &share;
    }
  }
  return nullptr;
}

// Two builds of a package share their lines. Two packages that append the same mean it twice.
bool is_given_again(const Share& share, const std::vector<Share>& shares) {
  return std::ranges::any_of(shares, [&](const Share& other) {
    return &other != &share && other.owner->name == share.owner->name && other.block == share.block;
  });
}

std::optional<RootFile> after_append(RootFile file, const Share& own, const std::vector<Share>& shares) {
  if (file.link) return std::nullopt;
  std::string trial = file.bytes;
  if (is_given_again(own, shares) && cut_block(trial, *own.block)) return file;
  for (const Share& share : shares) {
    const bool replaced = share.owner->directory() == own.owner->directory();
    if (replaced && share.block && !is_given_again(share, shares)) cut_block(file.bytes, *share.block);
  }
  add_block(file.bytes, *own.block);
  return file;
}

std::optional<RootFile> after_write(const RootFile& file, const Share& own, const std::vector<Share>& shares,
                                    const std::string& path) {
  const Manifest& manifest = *own.owner;
  // The prefix that we replace wrote the same, and others may have changed it since.
  const auto wrote_same = [&](const Share& share) {
    return share.owner->directory() == manifest.directory() && share.whole == own.whole;
  };
  if (std::ranges::any_of(shares, wrote_same)) return file;

  RootFile start = file;
  std::vector<Share> blocks = cut_blocks(start, shares);
  const Share* author = author_of(file, start, shares);
  if (author == nullptr && (start.link || !start.bytes.empty())) return std::nullopt;
  const auto is_related = [&](const Share& share) {
    return share.owner->name == manifest.name || depends_on(manifest, share.owner->name) ||
           depends_on(*share.owner, manifest.name);
  };
  const auto excuses = [&](const Share& share) { return is_related(share) && share.whole == author->whole; };
  if (author != nullptr && author->whole != own.whole && std::ranges::none_of(shares, excuses)) {
    throw Error::failure("{} would overwrite <root>/{}, which {} wrote", manifest.name, path, author->owner->name)
        .hint("give each package a file of its own, append to it with >>, or make one package require the other");
  }
  RootFile result = own.whole;
  for (const Share& share : blocks) {
    // It has seen those of its dependencies, and done with them what it wanted.
    if (result.link || depends_on(manifest, share.owner->name) || share.owner->directory() == manifest.directory())
      continue;
    add_block(result.bytes, *share.block);
  }
  return result;
}

// What the package's %post makes of its files. Nothing unless the root has other contents for one that it writes whole.
RootFiles verdicts_of_post(const Store& store, const Manifest& manifest, const fs::path& staged, Writers& writers,
                           const os::Sysroot& system) {
  RootFiles own;
  RootFiles present;
  bool is_contested = false;
  for (const FileEntry& entry : manifest.variants.front().root_files) {
    const auto share = share_of(manifest, staged, entry);
    if (!share) continue;
    own[entry.path] = share->whole;
    const auto& there = present[entry.path] = RootFile::read(store.root() / entry.path);
    is_contested |= !share->block && there && there != share->whole;
  }
  if (!is_contested || manifest.post.empty()) return {};
  // A rebuild replaces what the same prefix has written, whatever its guard says.
  const auto is_only_ours = [&](const auto& entry) {
    const auto same =
        without(writers.shares_in(entry.first), [&](const Share& share) { return share.whole != entry.second; });
    return entry.second != own.at(entry.first) && same.size() == 1 &&
           same[0].owner->directory() == manifest.directory();
  };
  if (std::ranges::any_of(present, is_only_ours)) return {};
  present.merge(writers.present());
  return replay_post(store, manifest, staged, own, present, system);
}

}  // namespace

std::optional<RootFile> RootFile::read(const fs::path& path) {
  const auto status = fs::symlink_status(path);
  if (fs::is_symlink(status)) return RootFile{fs::read_symlink(path), true};
  if (!fs::is_regular_file(status)) return std::nullopt;
  return RootFile{os::read_file(path), false, static_cast<unsigned>(status.permissions())};
}

void RootFile::write(const fs::path& base, const fs::path& relative) const {
  make_real_folders(base, relative.parent_path());
  const os::TempDir scratch((base / relative).parent_path());
  link ? fs::create_symlink(bytes, scratch / "next") : os::write_file(scratch / "next", bytes, mode);
  // It may hold the user's lines, which a power cut must not take.
  os::sync_tree(scratch / "next");
  fs::rename(scratch / "next", base / relative);
}

fs::path kept_root_files(const fs::path& prefix, const std::string& level) { return prefix / ".bld/root" / level; }

std::map<std::string, RootFile> compose_root_files(const Store& store, const std::vector<const Manifest*>& packages) {
  std::map<std::string, RootFile> files;
  for (const Manifest* manifest : packages) {
    for (const FileEntry& entry : manifest->variants.front().root_files) {
      const auto share = share_of(*manifest, store.prefix(*manifest), entry);
      if (!share) continue;
      const auto [known, first] = files.try_emplace(entry.path, share->whole);
      if (!first && share->block && !known->second.link) {
        add_block(known->second.bytes, *share->block);
      } else {
        known->second = share->whole;
      }
    }
  }
  return files;
}

void install_root_files(const Store& store, const Manifest& manifest, const fs::path& staged, const Warn& warn,
                        const os::Sysroot& system) {
  const Artifact& baseline = manifest.variants.front();
  Writers writers(store);
  RootFiles verdicts;
  try {
    verdicts = verdicts_of_post(store, manifest, staged, writers, system);
  } catch (const Error& error) {
    warn(fmt::format("the %post of {} cannot look at this root, so its files replace those of other builds: {}",
                     manifest.name, trim(error.what())));
  }
  // Copies of what a %post has merged, which is therefore not the user's, or has withheld, which is therefore not lost.
  const fs::path merged = store.root() / kMergedFiles;
  std::map<std::string, RootFile> changed;
  std::map<std::string, RootFile> copies;
  for (const FileEntry& entry : baseline.root_files) {
    auto own = share_of(manifest, staged, entry);
    if (!own) continue;
    const fs::path path = store.root() / entry.path;
    const auto there = RootFile::read(path);
    if (const auto verdict = verdicts.find(entry.path); verdict != verdicts.end() && verdict->second != own->whole) {
      if (!there && !verdict->second) copies[entry.path] = own->whole;
      if (verdict->second == there || !verdict->second) continue;
      if (!own->block) copies[entry.path] = own->whole = *verdict->second;
    }
    std::optional<RootFile> next;
    if (!os::is_present(path) ||
        (!own->block && there && (there == own->whole || there == RootFile::read(merged / entry.path)))) {
      next = own->whole;
    } else if (there) {
      const std::vector<Share> shares = writers.shares_in(entry.path);
      next = own->block ? after_append(*there, *own, shares) : after_write(*there, *own, shares, entry.path);
    }
    if (next && next != there) changed[entry.path] = *next;
    if (next) continue;
    warn(fmt::format("{} is not as any package wrote it, so it stays; the package's own is {}", path.string(),
                     (kept_root_files(store.prefix(manifest), baseline.level) / entry.path).string()));
  }
  for (const auto& [path, file] : copies) file.write(store.root(), fs::path(kMergedFiles) / path);
  for (const auto& [path, file] : changed) file.write(store.root(), path);
}

void withdraw_root_files(const Store& store, const Manifest& gone, const fs::path& prefix) {
  const fs::path root = fs::canonical(store.root());
  Writers writers(store);
  for (const FileEntry& entry : gone.variants.front().root_files) {
    const fs::path path = root / entry.path;
    const bool inside = os::is_within(path, root) && fs::weakly_canonical(path.parent_path()) == path.parent_path();
    const auto own = inside ? share_of(gone, prefix, entry) : std::nullopt;
    const auto there = own ? RootFile::read(path) : std::nullopt;
    if (!there) continue;
    const std::vector<Share> shares = writers.shares_in(entry.path);
    RootFile next = *there;
    if (own->block) {
      if (next.link || is_given_again(*own, shares)) continue;
      cut_block(next.bytes, *own->block);
    } else {
      cut_blocks(next, shares);
      if (*there != own->whole && next != own->whole) continue;
      // It goes back to the version of a package that stays.
      next = {.mode = there->mode};
      for (const Share& share : shares) next = share.block ? next : share.whole;
      for (const Share& share : shares) {
        std::string trial = next.bytes;
        if (share.block && !next.link && !cut_block(trial, *share.block)) add_block(next.bytes, *share.block);
      }
    }
    if (next.bytes.empty() && shares.empty()) {
      fs::remove(path);
      os::remove_empty_folders(path.parent_path(), root);
    } else if (next != *there) {
      next.write(root, entry.path);
    }
  }
}

}  // namespace bld::store
