#include "isa/fused.hpp"

#include "isa/code.hpp"
#include "isa/decoder.hpp"

namespace bld::isa {

size_t count_fused_instructions(const fs::path& file) {
  const std::optional<Code> code = load_code(file);
  if (!code) return 0;
  Decoder decoder;
  size_t count = 0;
  for (const Code::Region& region : code->regions) {
    for (size_t at = 0; region.kind == Code::Region::Kind::kCode && at < region.bytes.size();) {
      const Instruction next = decoder.decode(region.bytes.substr(at), region.start + at);
      // AVX-512 has its own, with no feature that is theirs alone.
      if ((next.needs & (feature::kFMA | feature::kAVX512F)) != 0) {
        const std::string text = decoder.text(region.bytes.substr(at), region.start + at);
        if (text.starts_with("vfm") || text.starts_with("vfnm")) ++count;
      }
      at += next.length;
    }
  }
  return count;
}

}  // namespace bld::isa
