#include "elf/layout.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "base/error.hpp"

namespace bld::elf {
namespace {

// None if they do not all lie in the file.
template <class Record>
std::vector<Record> records_at(std::string_view bytes, size_t at, size_t count) {
  if (count == 0 || at > bytes.size() || count > (bytes.size() - at) / sizeof(Record)) return {};
  std::vector<Record> records(count);
  std::memcpy(records.data(), bytes.data() + at, count * sizeof(Record));
  return records;
}

template <class Record>
std::string_view bytes_of(const std::vector<Record>& records) {
  return {reinterpret_cast<const char*>(records.data()), records.size() * sizeof(Record)};
}

std::vector<Elf64_Ehdr> header_of(std::string_view bytes) {
  return records_at<Elf64_Ehdr>(bytes, 0, bytes.starts_with("\177ELF\2\1") ? 1 : 0);
}

std::vector<Elf64_Phdr> segments_of(std::string_view bytes) {
  const auto header = header_of(bytes);
  return header.empty() ? std::vector<Elf64_Phdr>()
                        : records_at<Elf64_Phdr>(bytes, header[0].e_phoff, header[0].e_phnum);
}

}  // namespace

std::string_view payload_of(std::string_view bytes) {
  const auto header = header_of(bytes);
  if (header.empty()) return {};
  // With very many sections, the first holds their count.
  const auto first = records_at<Elf64_Shdr>(bytes, header[0].e_shoff, header[0].e_shoff != 0 ? 1 : 0);
  const size_t count = header[0].e_shnum != 0 || first.empty() ? header[0].e_shnum : first[0].sh_size;
  size_t end = header[0].e_shoff + count * sizeof(Elf64_Shdr);
  for (const auto& section : records_at<Elf64_Shdr>(bytes, header[0].e_shoff, count)) {
    if (section.sh_type != SHT_NOBITS) end = std::max(end, section.sh_offset + section.sh_size);
  }
  for (const auto& segment : segments_of(bytes)) end = std::max(end, segment.p_offset + segment.p_filesz);
  const std::string_view rest = bytes.substr(std::min(end, bytes.size()));
  return rest.find_first_not_of('\0') == std::string_view::npos ? std::string_view() : rest;
}

bool takes_filter(const fs::path& library) {
  const os::MappedFile file(library);
  const std::vector<Elf64_Phdr> all = segments_of(file.bytes());
  const auto count = [&](Elf64_Word type) { return std::ranges::count(all, type, &Elf64_Phdr::p_type); };
  // The filter's new segments need the places of two that it drops.
  return payload_of(file.bytes()).empty() && count(PT_INTERP) == 0 && count(PT_DYNAMIC) == 1 &&
         std::ssize(all) - count(PT_LOAD) - count(PT_GNU_STACK) >= 2;
}

// Linkers read the sections, which stay. The loader reads the segments, and gets a new dynamic one: with no hash table,
// so that it finds no symbol here, and with nothing to relocate or run.
void turn_into_filter(const fs::path& library, const std::string& name, const std::string& runpath) {
  const os::MappedFile file(library);
  const std::string_view bytes = file.bytes();
  const auto header = header_of(bytes);
  std::vector<Elf64_Phdr> segments;
  std::vector<Elf64_Dyn> tags;
  size_t end = 0;
  size_t page = 4096;
  for (const auto& segment : segments_of(bytes)) {
    if (segment.p_type == PT_LOAD || segment.p_type == PT_GNU_STACK) segments.push_back(segment);
    if (segment.p_type == PT_LOAD) end = std::max(end, segment.p_vaddr + segment.p_memsz);
    if (segment.p_type == PT_LOAD) page = std::max<size_t>(page, segment.p_align);
    if (segment.p_type == PT_DYNAMIC)
      tags = records_at<Elf64_Dyn>(bytes, segment.p_offset, segment.p_filesz / sizeof(Elf64_Dyn));
  }
  tags.erase(std::ranges::find(tags, DT_NULL, &Elf64_Dyn::d_tag), tags.end());
  const std::vector<Elf64_Sxword> kept{DT_SONAME, DT_STRTAB, DT_STRSZ,  DT_SYMTAB,
                                       DT_SYMENT, DT_VERSYM, DT_VERDEF, DT_VERDEFNUM};
  std::erase_if(tags, [&](const Elf64_Dyn& tag) { return !contains(kept, tag.d_tag); });
  const auto strings = std::ranges::find(tags, DT_STRTAB, &Elf64_Dyn::d_tag);
  if (strings == tags.end()) throw Error::failure(library.string() + " is a damaged library");

  const size_t offset = (bytes.size() + 15) / 16 * 16;
  const size_t address = (end / page + 1) * page + offset % page;
  const size_t tags_size = (tags.size() + 3) * sizeof(Elf64_Dyn);
  const size_t first_string = address + tags_size - strings->d_un.d_ptr;
  tags.push_back({DT_FILTER, {first_string}});
  tags.push_back({DT_RUNPATH, {first_string + name.size() + 1}});
  tags.push_back({DT_NULL, {0}});
  const std::string added = std::string(bytes_of(tags)) + name + '\0' + runpath + '\0';
  segments.push_back({PT_LOAD, PF_R | PF_W, offset, address, address, added.size(), added.size(), page});
  segments.push_back({PT_DYNAMIC, PF_R | PF_W, offset, address, address, tags_size, tags_size, 8});
  segments.resize(header[0].e_phnum);

  os::NewFile out(library);
  out.write(bytes.substr(0, header[0].e_phoff));
  out.write(bytes_of(segments));
  out.write(bytes.substr(header[0].e_phoff + bytes_of(segments).size()));
  out.write(std::string(offset - bytes.size(), '\0') + added);
  out.commit(os::mode_of(library));
}

size_t largest_page_of(std::string_view bytes) {
  size_t page = ~size_t{0};
  for (const auto& segment : segments_of(bytes)) {
    if (segment.p_type == PT_LOAD) page = std::min(page, segment.p_align);
  }
  return page;
}

std::string pointer_to(const std::string& path, const Machine& machine) {
  constexpr size_t kSegments = 3;
  constexpr size_t kTagsAt = sizeof(Elf64_Ehdr) + kSegments * sizeof(Elf64_Phdr);
  constexpr size_t kTagsSize = 6 * sizeof(Elf64_Dyn);
  constexpr size_t kSymbolsAt = kTagsAt + kTagsSize;
  constexpr size_t kStringsAt = kSymbolsAt + sizeof(Elf64_Sym);
  const std::string strings = '\0' + path + '\0';
  const size_t size = kStringsAt + strings.size();
  const std::vector<Elf64_Ehdr> header{{.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                                        .e_type = ET_DYN,
                                        .e_machine = static_cast<Elf64_Half>(machine.elf_type),
                                        .e_version = EV_CURRENT,
                                        .e_phoff = sizeof(Elf64_Ehdr),
                                        .e_ehsize = sizeof(Elf64_Ehdr),
                                        .e_phentsize = sizeof(Elf64_Phdr),
                                        .e_phnum = kSegments}};
  // Without the last, the loader would make the stack executable.
  const std::vector<Elf64_Phdr> segments{{PT_LOAD, PF_R | PF_W, 0, 0, 0, size, size, machine.largest_page},
                                         {PT_DYNAMIC, PF_R | PF_W, kTagsAt, kTagsAt, kTagsAt, kTagsSize, kTagsSize, 8},
                                         {PT_GNU_STACK, PF_R | PF_W}};
  const std::vector<Elf64_Dyn> tags{
      {DT_FILTER, {1}},          {DT_STRTAB, {kStringsAt}},        {DT_STRSZ, {strings.size()}},
      {DT_SYMTAB, {kSymbolsAt}}, {DT_SYMENT, {sizeof(Elf64_Sym)}}, {DT_NULL, {0}}};
  std::string bytes(bytes_of(header));
  return bytes.append(bytes_of(segments)).append(bytes_of(tags)).append(sizeof(Elf64_Sym), '\0').append(strings);
}

}  // namespace bld::elf
