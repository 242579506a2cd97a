#pragma once

#include "builder/job.hpp"
#include "engine/assemble.hpp"
#include "model/plan.hpp"
#include "store/install.hpp"

// All that the submitting bld and its jobs tell one another lies in the root, below Store::job_folder.
namespace bld::exec::slurm {

// The folder of a submitted job, which Slurm runs as one job of its own for each level:
//   job.json      the job; only its owner may read it
//   inputs/       its sources and spec folders, since a node may not see the originals
//   LEVEL.jsonl   that level's events
//   LEVEL.out     what it printed
class Order {
 public:
  explicit Order(fs::path folder) : folder_(std::move(folder)) {}
  static Order place(builder::Job job, const store::Store& store);

  builder::Job job() const;
  const fs::path& folder() const { return folder_; }
  fs::path events_file(const std::string& level) const { return folder_ / (level + ".jsonl"); }
  fs::path output_file(const std::string& level) const { return folder_ / (level + ".out"); }
  // Leaves what was printed, which a failure may name as its log.
  void remove_inputs() const;
  void remove() const;

 private:
  fs::path folder_;
};

// Where a built and checked variant waits for the package's other levels, if need be until another run.
class Shelf {
 public:
  Shelf(const store::Store& store, const Package& package, const Variant& variant)
      : root_(store.root()), folder_(store.job_folder(package.name) / variant.key) {}

  // Moves the artifact here. It counts only once all of it has arrived.
  void put(const builder::Arrival& arrival) const;
  bool is_filled() const;
  // With that one variant.
  Manifest manifest() const;

  // Whether it is filled and its files are as recorded, which a node's crash may have undone.
  bool is_sound() const;
  // Taking it leaves the shelf empty.
  builder::Arrival arrival(fs::path log) const;
  void clear() const;

 private:
  store::StagedArtifact artifact() const { return {manifest().variants.front(), folder_}; }

  fs::path root_;
  fs::path folder_;
};

// NFS remembers for up to a minute that a name was missing, unless its folder is opened again.
void look_afresh(const fs::path& root, const fs::path& path);

}  // namespace bld::exec::slurm
