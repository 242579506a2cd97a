#pragma once

#include <functional>

#include "os/files.hpp"

namespace bld::audit {

constexpr size_t kPackedOverlap = 4096;

struct PackedBytes {
  const std::string& member;
  const std::string& layers;  // from the outside in: z for zip, t for tar, g for gzip, c for any other compression
  std::string_view bytes;     // unless they are the last, the next start with their final kPackedOverlap
  bool last;
};

// Set one of them.
struct PackedVisitor {
  std::function<void(const fs::path& copy, const std::string& member)> code;  // each ELF file and static archive
  std::function<void(const PackedBytes&)> bytes;                              // each member, piece by piece
};

// Visits what is inside a zip or tar archive or a compressed file, such as a wheel or a jar, and inside those in it.
// Returns why some of it was not read, or nothing. For `code`, a payload in any other file is such a reason.
std::string visit_packed_files(const fs::path& file, const PackedVisitor& visitor);

}  // namespace bld::audit
