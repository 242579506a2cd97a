#include "gpu/fatbin.hpp"

#include <zstd.h>

#include "elf/sections.hpp"

namespace bld::gpu {
namespace {

constexpr std::uint32_t kFatbinMagic = 0xba55ed50;
constexpr size_t kContainerHeader = 16;
constexpr size_t kEntryHeader = 64;
constexpr std::uint64_t kArchSpecific = 0x100000;
constexpr std::uint64_t kFamilySpecific = 0x200000;
// A cubin without functions has about 1.5 kB, and one with the smallest kernel about 3 kB.
constexpr std::uint64_t kHollowCubinBytes = 2400;

// Cuts a header and the body that it announces off `bytes`. Both kinds of header have the body's size at 8.
bool take_record(std::string_view& bytes, size_t header_size, std::string_view& body) {
  const auto size = number_at<std::uint64_t>(bytes, 8);
  if (header_size > bytes.size() || size > bytes.size() - header_size) return false;
  body = bytes.substr(header_size, size);
  bytes.remove_prefix(header_size + size);
  return true;
}

std::optional<Unit> parse_container(std::string_view entries) {
  Unit fatbin;
  size_t plain_and_empty = 0;
  size_t packed_and_small = 0;
  size_t cubins = 0;
  while (!entries.empty()) {
    const std::string_view header = entries;
    std::string_view payload;
    if (header.size() < kEntryHeader) return std::nullopt;
    const size_t header_size = number_at<std::uint32_t>(header, 4);
    if (header_size < kEntryHeader || !take_record(entries, header_size, payload)) return std::nullopt;

    const auto kind = number_at<std::uint16_t>(header, 0);
    const auto flags = number_at<std::uint64_t>(header, 40);
    std::string arch = std::to_string(number_at<std::uint32_t>(header, 28));
    if ((flags & (kArchSpecific | kFamilySpecific)) != 0) arch += (flags & kArchSpecific) != 0 ? 'a' : 'f';
    if (kind == 1) fatbin.codes.push_back({DeviceCode::Form::kPortable, arch});
    if (kind == 8) fatbin.codes.push_back({DeviceCode::Form::kLto, arch});
    if (kind != 2) continue;
    fatbin.codes.push_back({DeviceCode::Form::kMachine, arch});
    ++cubins;
    const auto unpacked = number_at<std::uint64_t>(header, 56);
    std::string cubin(unpacked != 0 && unpacked < kHollowCubinBytes ? unpacked : 0, '\0');
    const size_t frame = std::min(ZSTD_findFrameCompressedSize(payload.data(), payload.size()), payload.size());
    if (!cubin.empty() && ZSTD_decompress(cubin.data(), cubin.size(), payload.data(), frame) != cubin.size()) {
      ++packed_and_small;
    } else if (const std::string_view plain = unpacked != 0 ? cubin : payload;
               plain.starts_with("\177ELF") && !has_text(plain, ".text.")) {
      ++plain_and_empty;
    }
  }
  // Size is weaker evidence, so it counts only where there is no PTX, as in the link step's container.
  fatbin.hollow =
      (cubins > 0 && plain_and_empty == cubins) || plain_and_empty + packed_and_small == fatbin.codes.size();
  fatbin.guessed = fatbin.hollow && packed_and_small > 0;
  return fatbin;
}

}  // namespace

Units parse_fatbins(std::string_view bytes) {
  Units found;
  // The linker pads between containers with zeros.
  for (size_t start = 0; (start = bytes.find_first_not_of('\0')) != std::string_view::npos;) {
    bytes.remove_prefix(start);
    std::string_view entries;
    const bool framed = bytes.size() >= kContainerHeader && number_at<std::uint32_t>(bytes, 0) == kFatbinMagic &&
                        number_at<std::uint16_t>(bytes, 6) >= kContainerHeader &&
                        take_record(bytes, number_at<std::uint16_t>(bytes, 6), entries);
    auto fatbin = framed ? parse_container(entries) : std::nullopt;
    if (!fatbin) return {std::move(found.all), true};
    found.all.push_back(std::move(*fatbin));
  }
  return found;
}

Units read_fatbins(const fs::path& path) {
  Units found;
  if (path.extension() == ".fatbin") return parse_fatbins(os::MappedFile(path).bytes());
  elf::visit_parts(path, [&](const elf::Part& part) {
    for (const auto& section : part.sections) {
      const bool relocatable = section.name == "__nv_relfatbin";
      if (!relocatable && section.name != ".nv_fatbin") continue;
      Units more = parse_fatbins(section.bytes);
      found.damaged |= more.damaged;
      for (auto& fatbin : more.all) {
        fatbin.member = part.member;
        fatbin.relocatable = relocatable;
        found.all.push_back(std::move(fatbin));
      }
    }
  });
  return found;
}

}  // namespace bld::gpu
