#pragma once

#include <deque>
#include <memory>

#include "isa/level_table.hpp"
#include "os/files.hpp"

namespace bld::isa {

using Address = std::uint64_t;

// A file as it would lie in memory. The objects of an archive are laid out one after another and linked to
// each other, so that a reader need not tell them from a library.
struct Code {
  struct Region {
    // kStubs and kSlots are the PLT and the GOT. kStartup holds pointers that are used with no instruction naming them:
    // those to what runs at load time, and the first values of threads' variables.
    enum class Kind { kCode, kStubs, kSlots, kStartup, kConstant, kVariable };

    Address start = 0;
    Address end = 0;
    Kind kind = Kind::kConstant;
    std::string_view bytes;  // empty if the file holds none
    std::string member;      // of an archive
  };

  struct Symbol {
    enum class Kind { kFunction, kData, kLabel, kImport };  // an import has an address outside all regions

    Address address = 0;
    std::uint64_t size = 0;
    std::string_view name;
    Kind kind = Kind::kLabel;
    bool global = false;
    bool weak = false;
    bool exported = false;  // other files can use it
  };

  // A function's bounds, from .eh_frame.
  struct Frame {
    Address start = 0;
    Address end = 0;
  };

  struct Pointer {
    Address at = 0;
    Address to = 0;
  };

  // The first three are sorted.
  std::vector<Region> regions;
  std::vector<Symbol> symbols;
  std::vector<Pointer> pointers;
  std::vector<Frame> frames;
  std::vector<Address> entries;    // where the kernel and the loader start it
  std::vector<Address> resolvers;  // of ifuncs
  bool fixed_addresses = false;    // any constant may be an address
  bool is_go = false;
  const Level* marked_level = nullptr;  // by a note, the loader or Go's runtime insists on it
  bool archive = false;
  bool has_sections = true;
  bool has_symbol_table = false;  // beyond what the loader needs
  Strings unread;                 // objects that hold a compiler's bytecode, or lie outside a thin archive
  Strings foreign;                // members that are no objects for the machine

  const Region* region_at(Address address) const;
  // The function or data that starts there or spans it.
  const Symbol* symbol_at(Address address) const;
  // What the pointer at `at` holds; 0 if there is none.
  Address pointer_at(Address at) const;

  // What the views above lie in.
  std::unique_ptr<os::MappedFile> file;
  std::deque<std::string> relocated;
};

// Nothing for a file that is neither ELF nor an archive, or is for another machine. Throws for a damaged one.
std::optional<Code> load_code(const fs::path& path, const Machine& machine);

}  // namespace bld::isa
