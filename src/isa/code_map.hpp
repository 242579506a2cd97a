#pragma once

#include <span>

#include "isa/decoder.hpp"

namespace bld::isa {

struct Function {
  Address start = 0;
  Address end = 0;
  Features needs = 0;    // of all its bytes, read as instructions from the start
  bool bounded = false;  // a symbol or an unwind entry gives its extent; otherwise it may be data
  bool unwinds = false;  // it has an unwind entry
  bool queries_cpu = false;
  bool returns = false;
  bool switches = false;      // it jumps to an address that it computes
  bool counts_zeros = false;  // it holds tzcnt
};

// A use of an address, by an instruction or by a pointer in data.
struct Reference {
  // kCase leads from the instruction that names a jump table to an entry of that table.
  enum class Kind : std::uint8_t { kCall, kJump, kAddress, kMemory, kPointer, kCase };

  Address to = 0;
  Address from = 0;
  Kind kind = Kind::kCall;

  bool transfers() const { return kind == Kind::kCall || kind == Kind::kJump; }
};

// One pass over all code of a file: its functions, what each needs, and who refers to what.
class CodeMap {
 public:
  CodeMap(const Code& code, Decoder& decoder);

  const Code& code() const { return code_; }
  Decoder& decoder() const { return decoder_; }
  const std::vector<Function>& functions() const { return functions_; }
  const Function* function_at(Address address) const;
  std::string_view bytes(const Function& function) const;

  // Call it before the next two. Most files never need it.
  void index_references();
  std::span<const Reference> references_to(Address start, Address end) const;
  // The highest address in [floor, address] that is referred to; 0 if none is.
  Address last_referenced(Address floor, Address address) const;

  // What an instruction refers to, past the PLT and the GOT. `to` is 0 if nothing.
  Reference reference_of(const Instruction& instruction, Address from) const;

 private:
  void add_bounded_functions();
  std::vector<Function> gaps() const;
  std::vector<Address> starts_in(const std::vector<Function>& gaps) const;
  void sweep(Function& function);
  std::vector<Reference> cases() const;
  Address stored_constant(std::string_view bytes) const;
  Address behind_stub(const Code::Region& stubs, Address address) const;

  const Code& code_;
  Decoder& decoder_;
  std::vector<Function> functions_;
  std::vector<Reference> references_;
  std::vector<Address> after_padding_;
  std::vector<const Code::Region*> indirections_;
};

}  // namespace bld::isa
