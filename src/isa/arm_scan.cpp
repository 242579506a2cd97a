#include "isa/arm_scan.hpp"

#include <fmt/format.h>

#include <cstring>
#include <set>

#include "isa/arm_encodings.hpp"

namespace bld::isa {
namespace {

constexpr size_t kWordBytes = 4;

// The address that the ldrb or strb at `at` uses, if one of the instructions just before it is the adrp of its base.
Address byte_address(const Code::Region& region, size_t at) {
  const std::uint32_t access = arm_word_at(region, at);
  for (size_t before = at - kWordBytes; before != at - 5 * kWordBytes; before -= kWordBytes) {
    const std::uint32_t adrp = arm_word_at(region, before);
    if ((adrp & 0x9f00001fU) != (0x90000000U | (access >> 5U & 31U))) continue;
    const auto pages = static_cast<std::int32_t>(((adrp >> 3U & 0x1ffffcU) | (adrp >> 29U & 3U)) << 11U) >> 11;
    return ((region.start + before) & ~Address{0xfff}) + (static_cast<Address>(pages) << 12U) +
           (access >> 10U & 0xfffU);
  }
  return 0;
}

class ArmScanner {
 public:
  ArmScanner(const Code& code, Features allowed) : code_(code), allowed_(allowed) {
    for (const Code::Frame& frame : code.frames) frames_[frame.end] = frame.start;
  }

  Scan scan(OtherMeans means) {
    for (const Code::Region& region : code_.regions) {
      const bool runs = region.kind == Code::Region::Kind::kCode || region.kind == Code::Region::Kind::kStubs;
      for (size_t at = 0; runs && at + kWordBytes <= region.bytes.size(); at += kWordBytes) read(region, at);
    }
    const bool may_ask = asks_ || means != OtherMeans::kNone || !code_.resolvers.empty();
    std::map<std::pair<Address, bool>, Excess> functions;
    for (const Found& found : found_) {
      const bool is_guarded = found.switch_byte != 0 && lse_switches_.contains(found.switch_byte);
      const Address start = function_around(found);
      const Features needs = arm_encoding_of(found.word).needs;
      const Verdict verdict = is_guarded ? Verdict::kOutlineAtomic
                              : may_ask  ? Verdict::kUndecided
                                         : Verdict::kNeverAsks;
      const Excess first{.verdict = verdict,
                         .function = start,
                         .example = describe_arm_instruction(found.word),
                         .example_needs = needs,
                         .proved = is_guarded};
      Excess& excess = functions.try_emplace({start, is_guarded}, first).first->second;
      excess.needs |= needs;
      ++excess.count;
    }
    Scan scan;
    for (auto& entry : functions) scan.excesses.push_back(std::move(entry.second));
    return scan;
  }

 private:
  struct Found {
    const Code::Region* region;
    Address address;
    std::uint32_t word;
    Address switch_byte;  // a branch skips the instruction if this byte is zero
  };

  // A helper of outline atomics reads `adrp x16; ldrb w16; cbz w16; LSE instruction`.
  // A constructor sets the byte with `ubfx #8, #1; strb`, from the bit of AT_HWCAP that tells of LSE.
  void read(const Code::Region& region, size_t at) {
    const std::uint32_t word = arm_word_at(region, at);
    // Only the kernel's answer to an mrs tells a program of the CPU's own registers.
    asks_ |= (word & 0xfffff000U) == 0xd5380000U;
    if ((word & 0xfffffc00U) == 0x53082000U || (word & 0xfffffc00U) == 0xd3482000U) {
      for (size_t next = at + kWordBytes; next < at + 5 * kWordBytes; next += kWordBytes) {
        if ((arm_word_at(region, next) & 0xffc0001fU) == (0x39000000U | (word & 31U)))
          lse_switches_.insert(byte_address(region, next));
      }
    }
    const Features needs = arm_encoding_of(word).needs;
    if ((needs & ~allowed_) == 0) return;
    const std::uint32_t branch = arm_word_at(region, at - kWordBytes);
    const bool is_skipped = needs == arm::kLse && (branch & 0xff80001fU) == 0x34000010U &&
                            (branch >> 5U & 0x3ffffU) > 1 &&
                            (arm_word_at(region, at - 2 * kWordBytes) & 0xffc003ffU) == 0x39400210U;
    found_.push_back({&region, region.start + at, word, is_skipped ? byte_address(region, at - 2 * kWordBytes) : 0});
  }

  Address function_around(const Found& found) const {
    if (const Code::Symbol* symbol = code_.symbol_at(found.address)) return symbol->address;
    const auto frame = frames_.upper_bound(found.address);
    return frame != frames_.end() && frame->second <= found.address ? frame->second : found.region->start;
  }

  const Code& code_;
  const Features allowed_;
  std::map<Address, Address> frames_;  // the start of each, by its end
  std::vector<Found> found_;
  std::set<Address> lse_switches_;
  bool asks_ = false;
};

}  // namespace

Scan scan_arm_code(const Code& code, Features allowed, OtherMeans means) {
  return ArmScanner(code, allowed).scan(means);
}

std::string describe_arm_instruction(std::uint32_t word) {
  const ArmEncoding& encoding = arm_encoding_of(word);
  return encoding.needs != 0 ? fmt::format("{:#010x}, of the kind {}", word, encoding.name) : "";
}

std::uint32_t arm_word_at(const Code::Region& region, size_t offset) {
  std::uint32_t word = 0;
  if (offset < region.bytes.size() && region.bytes.size() - offset >= sizeof word)
    std::memcpy(&word, region.bytes.data() + offset, sizeof word);
  return word;
}

}  // namespace bld::isa
