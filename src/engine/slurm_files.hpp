#pragma once

#include "model/plan.hpp"
#include "store/install.hpp"

// All that the submitting bld and its jobs tell one another lies in the root, below Store::job_folder.
namespace bld::engine::slurm {

// What one job is to build. The job plans for itself, and must come to the same key.
struct Order {
  std::string package;
  std::string level;
  std::string key;
  HashInputs inputs;  // of the package, to explain another key

  void write(const fs::path& file) const;
  static Order read(const fs::path& file);
  // Beside the order.
  static fs::path events_file(fs::path order) { return order.replace_extension(".jsonl"); }
  static fs::path output_file(fs::path order) { return order.replace_extension(".out"); }
};

// Where a built and checked variant waits for the package's other levels, if need be until another run.
class Shelf {
 public:
  Shelf(const store::Store& store, const Package& package, const Variant& variant)
      : root_(store.root()), folder_(store.job_folder(package.name) / variant.key) {}

  // Moves the artifact here. It counts only once all of it has arrived.
  void put(Manifest manifest, const store::StagedArtifact& artifact) const;
  bool is_filled() const;
  // With that one variant.
  Manifest manifest() const;
  store::StagedArtifact artifact() const { return {manifest().variants.front(), folder_}; }
  // Whether it is filled and its files are as recorded, which a node's crash may have undone.
  bool is_sound() const;
  // It counts as empty from here on, and its files may be used up.
  void release() const;
  void clear() const;

 private:
  fs::path root_;
  fs::path folder_;
};

// NFS remembers for up to a minute that a name was missing, unless its folder is opened again.
void look_afresh(const fs::path& root, const fs::path& path);

}  // namespace bld::engine::slurm
