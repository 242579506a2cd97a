#pragma once

#include <cstring>

#include "base/text.hpp"

namespace bld::gpu {

struct DeviceCode {
  // A driver compiles kPortable for its own GPU, and kLto becomes machine code when it is linked.
  enum class Form { kPortable, kMachine, kLto };

  Form form = Form::kMachine;
  std::string arch;  // as in a list of architectures
};

// The device code of one translation unit, or of one device link.
struct Unit {
  std::string member;        // of a static archive
  bool relocatable = false;  // it is input for a device link
  bool hollow = false;       // it holds no function, like the one that nvcc adds to whatever it links
  bool guessed = false;      // that is judged by its size alone, since it is compressed in a way that we do not read
  bool is_single = false;    // its format holds one architecture, so the others are in files beside it
  std::vector<DeviceCode> codes;
};

struct Units {
  std::vector<Unit> all;
  bool damaged = false;  // then `all` has those before the damage
};

// 0 beyond the end.
template <class Number>
Number number_at(std::string_view bytes, size_t offset) {
  Number value{};
  if (offset <= bytes.size() && sizeof value <= bytes.size() - offset)
    std::memcpy(&value, &bytes[offset], sizeof value);
  return value;
}

}  // namespace bld::gpu
