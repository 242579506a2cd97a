#pragma once

#include "engine/twins.hpp"
#include "os/access.hpp"
#include "platform/shim.hpp"

namespace bld::engine {

// Turns the uses of paths that were traced in one variant's build into its Reads.
class Observations {
 public:
  // Where the build saw things.
  struct View {
    sandbox::Box box;
    platform::Shim shim;
    fs::path specs;  // empty if hidden
    fs::path twin_links;
    std::vector<Twin> twins;
  };

  // `tested` are the paths that %{exists:} asked the host about.
  Observations(const Job& job, Machine& machine, View view, std::vector<os::Access> accesses, Strings tested)
      : job_(job),
        machine_(machine),
        package_(job.package()),
        view_(std::move(view)),
        accesses_(std::move(accesses)),
        tested_(std::move(tested)) {}

  // False if tracing is denied on this machine. reads() then holds all that the build may have read.
  bool is_exact() const;
  // `names` are those by which it called compilers.
  Reads reads(const std::set<std::string>& names) const;
  // Those below a prefix of the root, relative to it and in order, if that was recorded. See Workspace::prepare.
  std::optional<Strings> files_read_in(const fs::path& directory) const;
  // For audit::VariantInput.
  std::map<std::string, std::string> bypassed_headers() const;

 private:
  bool is_in_a_root(const fs::path& path) const;
  void add_host_reads(Reads& reads) const;
  void add_spec_reads(Reads& reads) const;
  void add_program(fs::path path, Reads& reads) const;

  const Job& job_;
  Machine& machine_;
  const Package& package_;
  View view_;
  std::vector<os::Access> accesses_;
  Strings tested_;
};

}  // namespace bld::engine
