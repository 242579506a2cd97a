#include "isa/code.hpp"

#include <ar.h>
#include <fcntl.h>

#include <tuple>

#include "base/error.hpp"
#include "elf/sections.hpp"
#include "isa/code_sections.hpp"

namespace bld::isa {
namespace {

using CodeHandle = std::unique_ptr<Elf, int (*)(Elf*)>;

constexpr std::string_view kThinArchive = "!<thin>\n";

// Nothing for another machine.
std::optional<GElf_Ehdr> x86_64_header(Elf* file) {
  GElf_Ehdr header;
  if (gelf_getehdr(file, &header) == nullptr) throw Error::failure("its ELF header is damaged or cut off");
  if (header.e_machine != EM_X86_64 || header.e_ident[EI_CLASS] != ELFCLASS64) return std::nullopt;
  return header;
}

void load_archive(int fd, Elf* archive, Code& code) {
  const std::string_view image = code.file->bytes();
  std::vector<CodeObject> objects;
  size_t end = SARMAG;
  for (Elf_Cmd command = ELF_C_READ_MMAP; end < image.size();) {
    const CodeHandle member(elf_begin(fd, command, archive), elf_end);
    const Elf_Arhdr* entry = member ? elf_getarhdr(member.get()) : nullptr;
    if (entry == nullptr) throw Error::failure("the archive is damaged or cut off");
    const std::string name = entry->ar_name;
    const std::string_view bytes =
        image.substr(static_cast<size_t>(elf_getbase(member.get())), static_cast<size_t>(entry->ar_size));
    end = static_cast<size_t>(bytes.data() - image.data()) + bytes.size() + bytes.size() % 2;
    if (bytes.starts_with(elf::kLlvmBitcode)) code.unread.push_back(name);
    const bool is_object =
        bytes.starts_with(ELFMAG) && x86_64_header(member.get()).value_or(GElf_Ehdr()).e_type == ET_REL;
    // The archive's own tables have such names.
    const bool is_index = name.starts_with('/') || name.starts_with("__.");
    if (!is_index && !bytes.starts_with(elf::kLlvmBitcode) && !is_object) code.foreign.push_back(name);
    if (is_object) objects.push_back({name, read_code_sections(member.get(), bytes)});
    command = elf_next(member.get());
  }
  link_objects(objects, code);
}

void put_in_order(Code& code) {
  std::erase_if(code.regions, [](const Code::Region& region) { return region.end <= region.start; });
  std::ranges::sort(code.regions, [](auto& a, auto& b) { return a.start < b.start; });
  for (size_t i = 1; i < code.regions.size(); ++i) {
    if (code.regions[i].start < code.regions[i - 1].end) throw Error::failure("its sections overlap");
  }
  // Of the names for one address, the best comes last.
  std::ranges::sort(code.symbols, [](const Code::Symbol& a, const Code::Symbol& b) {
    return std::tie(a.address, a.size, a.exported, b.name) < std::tie(b.address, b.size, b.exported, a.name);
  });
  // Stable, so that a relocation comes before a guess.
  std::ranges::stable_sort(code.pointers, [](auto& a, auto& b) { return a.at < b.at; });
}

}  // namespace

const Code::Region* Code::region_at(Address address) const {
  const auto found = std::partition_point(regions.begin(), regions.end(), [&](auto& r) { return r.end <= address; });
  return found != regions.end() && found->start <= address ? &*found : nullptr;
}

const Code::Symbol* Code::symbol_at(Address address) const {
  constexpr int kMostLabelsInside = 16;
  auto symbol = std::partition_point(symbols.begin(), symbols.end(), [&](auto& s) { return s.address <= address; });
  for (int tries = 0; symbol != symbols.begin() && tries < kMostLabelsInside; ++tries) {
    --symbol;
    if (address - symbol->address < std::max<std::uint64_t>(symbol->size, 1)) return &*symbol;
    if (symbol->size != 0) break;
  }
  return nullptr;
}

Address Code::pointer_at(Address at) const {
  const auto found = std::partition_point(pointers.begin(), pointers.end(), [&](auto& p) { return p.at < at; });
  return found != pointers.end() && found->at == at ? found->to : 0;
}

std::optional<Code> load_code(const fs::path& path) {
  Code code;
  code.file = std::make_unique<os::MappedFile>(path);
  const std::string_view image = code.file->bytes();
  code.archive = image.starts_with(ARMAG) || image.starts_with(kThinArchive);
  if (image.starts_with(kThinArchive)) {
    code.unread.emplace_back("the members of a thin archive");
    return code;
  }
  // Under another ending it is a compiler's own data, mostly for a GPU.
  if (image.starts_with(elf::kLlvmBitcode) && path.extension() == ".o") {
    code.unread.emplace_back();
    return code;
  }
  if (!code.archive && !image.starts_with(ELFMAG)) return std::nullopt;

  [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT);
  const os::Fd fd = os::open_file(path, O_RDONLY);
  const CodeHandle file(elf_begin(fd.get(), ELF_C_READ_MMAP, nullptr), elf_end);
  if (code.archive) {
    load_archive(fd.get(), file.get(), code);
  } else if (const auto header = x86_64_header(file.get()); !header || header->e_type == ET_CORE) {
    return std::nullopt;
  } else if (header->e_type == ET_REL) {
    std::vector<CodeObject> objects{{"", read_code_sections(file.get(), image)}};
    link_objects(objects, code);
  } else {
    load_linked_file(file.get(), *header, code);
  }
  put_in_order(code);
  return code;
}

}  // namespace bld::isa
