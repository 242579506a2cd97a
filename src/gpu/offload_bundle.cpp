#include "gpu/offload_bundle.hpp"

#include <zlib.h>
#include <zstd.h>

#include "elf/sections.hpp"

namespace bld::gpu {
namespace {

constexpr std::string_view kPlainBundle = "__CLANG_OFFLOAD_BUNDLE__";
constexpr std::string_view kPackedBundle = "CCOB";

// An id of the host names no processor.
void add_code(Unit& unit, std::string_view id, DeviceCode::Form form = DeviceCode::Form::kMachine) {
  if (const size_t start = id.find("gfx"); start != std::string_view::npos)
    unit.codes.push_back({form, std::string(id.substr(start))});
}

// `head` is the start of a plain bundle of at most `size` bytes. Returns where it ends, or 0 for damage.
size_t read_entries(std::string_view head, size_t size, Unit& unit) {
  if (!head.starts_with(kPlainBundle)) return 0;
  size_t at = kPlainBundle.size() + 8;
  size_t end = at;
  for (auto left = number_at<std::uint64_t>(head, at - 8); left > 0; --left) {
    const auto offset = number_at<std::uint64_t>(head, at);
    const auto length = number_at<std::uint64_t>(head, at + 8);
    const auto id_length = number_at<std::uint64_t>(head, at + 16);
    at += 24;
    if (at > head.size() || id_length > head.size() - at || offset > size || length > size - offset) return 0;
    if (length > 0) add_code(unit, head.substr(at, id_length));
    at += id_length;
    end = std::max({end, at, offset + length});
  }
  return end <= size ? end : 0;
}

// Likewise for a compressed one. Only its start is unpacked, since the code of one source may take gigabytes.
size_t read_packed_entries(std::string_view bytes, Unit& unit) {
  const auto version = number_at<std::uint16_t>(bytes, 4);
  const bool is_zstd = number_at<std::uint16_t>(bytes, 6) == 1;
  const size_t header = version == 1 ? 20 : version == 2 ? 24 : 32;
  if (version == 0 || version > 3 || bytes.size() <= header) return 0;
  const auto size_at = [&](size_t at) {
    return version == 3 ? number_at<std::uint64_t>(bytes, at) : number_at<std::uint32_t>(bytes, at);
  };
  const size_t plain_size = size_at(version == 3 ? 16 : header - 12);
  const std::string_view packed = bytes.substr(header);
  std::string head(std::min<size_t>(plain_size, 1U << 16U), '\0');
  size_t used = 0;
  if (is_zstd) {
    const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
    // clang's window spans the whole bundle, so that the architectures share what they have in common.
    ZSTD_DCtx_setParameter(context.get(), ZSTD_d_windowLogMax, 31);
    ZSTD_inBuffer in{packed.data(), packed.size(), 0};
    ZSTD_outBuffer out{head.data(), head.size(), 0};
    ZSTD_decompressStream(context.get(), &out, &in);
    used = ZSTD_findFrameCompressedSize(packed.data(), packed.size());
  } else {
    uLong length = head.size();
    used = packed.size();
    ::uncompress2(reinterpret_cast<Bytef*>(head.data()), &length, reinterpret_cast<const Bytef*>(packed.data()), &used);
  }
  if (version > 1) used = size_at(8) - header;
  return used <= packed.size() && read_entries(head, plain_size, unit) != 0 ? header + used : 0;
}

// Its note, in MessagePack, has the key amdhsa.target and then a short string, whose length ends its own header.
Unit read_code_object(const elf::Part& part) {
  constexpr std::string_view kTriple = "amdgcn-amd-amdhsa-";
  Unit unit{.member = part.member, .is_single = true};
  for (const elf::Section& section : part.sections) {
    const size_t key =
        section.header.sh_type == SHT_NOTE ? section.bytes.find("amdhsa.target") : std::string_view::npos;
    const size_t start = section.bytes.find(kTriple, key);
    if (start == std::string_view::npos) continue;
    const auto length = static_cast<unsigned char>(section.bytes[start - 1]);
    add_code(unit, section.bytes.substr(start, length >= 0xa0 ? length & 0x1fU : length));
  }
  return unit;
}

}  // namespace

Units parse_offload_bundles(std::string_view bytes) {
  Units found;
  // The linker pads between bundles with zeros.
  for (size_t start = 0; (start = bytes.find_first_not_of('\0')) != std::string_view::npos;) {
    bytes.remove_prefix(start);
    Unit unit;
    const size_t end =
        bytes.starts_with(kPackedBundle) ? read_packed_entries(bytes, unit) : read_entries(bytes, bytes.size(), unit);
    if (end == 0) return {std::move(found.all), true};
    found.all.push_back(std::move(unit));
    bytes.remove_prefix(end);
  }
  return found;
}

Units read_offload_bundles(const fs::path& path) {
  Units found;
  const bool is_binary = elf::visit_parts(path, [&](const elf::Part& part) {
    if (part.header.e_machine == EM_AMDGPU) {
      found.damaged |= found.all.emplace_back(read_code_object(part)).codes.empty();
      return;
    }
    // An object for a device link has a section for each entry.
    Unit relocatable{.member = part.member, .relocatable = true};
    for (const elf::Section& section : part.sections) {
      if (section.name.starts_with(kPlainBundle)) add_code(relocatable, section.name, DeviceCode::Form::kLto);
      if (section.name != ".hip_fatbin") continue;
      Units more = parse_offload_bundles(section.bytes);
      found.damaged |= more.damaged;
      for (Unit& unit : more.all) found.all.emplace_back(std::move(unit)).member = part.member;
    }
    if (!relocatable.codes.empty()) found.all.push_back(std::move(relocatable));
  });
  const bool may_be_bundle = !is_binary && contains(Strings{".hsaco", ".co", ".hipfb"}, path.extension().string());
  if (!may_be_bundle) return found;
  const os::MappedFile file(path);
  const bool is_bundle = file.bytes().starts_with(kPlainBundle) || file.bytes().starts_with(kPackedBundle);
  return is_bundle || path.extension() == ".hsaco" ? parse_offload_bundles(file.bytes()) : found;
}

}  // namespace bld::gpu
