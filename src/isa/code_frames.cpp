#include <dwarf.h>
#include <elfutils/libdw.h>

#include <array>
#include <map>

#include "isa/code_sections.hpp"

namespace bld::isa {
namespace {

// 0 for the encodings of varying size, which no x86-64 toolchain uses for addresses.
size_t encoded_size(unsigned encoding) {
  const unsigned format = encoding & 7U;
  if (format == DW_EH_PE_udata4) return 4;
  return format == DW_EH_PE_absptr || format == DW_EH_PE_udata8 ? 8 : 0;
}

Address encoded_value(const std::uint8_t* bytes, size_t size) {
  std::int32_t narrow = 0;
  Address wide = 0;
  std::memcpy(size == 4 ? static_cast<void*>(&narrow) : &wide, bytes, size);
  return size == 4 ? static_cast<Address>(narrow) : wide;
}

unsigned address_encoding(const Dwarf_CIE& cie) {
  const std::string_view letters = cie.augmentation;
  if (!letters.starts_with('z') || cie.augmentation_data == nullptr) return DW_EH_PE_absptr;
  size_t at = 0;
  for (const char letter : letters.substr(1)) {
    if (at >= cie.augmentation_data_size) break;
    if (letter == 'R') return cie.augmentation_data[at];
    if (letter == 'P') at += encoded_size(cie.augmentation_data[at]);
    if (letter == 'L' || letter == 'P') ++at;
  }
  return DW_EH_PE_absptr;
}

}  // namespace

void read_frames(std::string_view eh_frame, Address address, Code& code) {
  static constexpr std::array<unsigned char, EI_NIDENT> kIdent{0, 0, 0, 0, ELFCLASS64, ELFDATA2LSB};
  Elf_Data data{.d_buf = const_cast<char*>(eh_frame.data()), .d_type = ELF_T_BYTE, .d_size = eh_frame.size()};
  std::map<Dwarf_Off, unsigned> encodings;
  Dwarf_CFI_Entry entry;
  for (Dwarf_Off offset = 0, next = 0; dwarf_next_cfi(kIdent.data(), &data, true, offset, &next, &entry) == 0;
       offset = next) {
    if (dwarf_cfi_cie_p(&entry)) {
      encodings[offset] = address_encoding(entry.cie);
      continue;
    }
    const unsigned encoding = encodings[entry.fde.CIE_pointer];
    const size_t size = encoded_size(encoding);
    if (size == 0 || entry.fde.end - entry.fde.start < static_cast<std::ptrdiff_t>(2 * size)) continue;
    Address start = encoded_value(entry.fde.start, size);
    if ((encoding & 0x70U) == DW_EH_PE_pcrel) {
      start += address + static_cast<Address>(entry.fde.start - static_cast<const std::uint8_t*>(data.d_buf));
    }
    code.frames.push_back({start, start + encoded_value(entry.fde.start + size, size)});
  }
}

}  // namespace bld::isa
