#pragma once

#include <mutex>
#include <unordered_map>

#include "os/files.hpp"

namespace bld::trace {

// What planning remembers between runs, in one file. Losing it costs only time. Safe between threads.
//   file  = "bld-memo 1\n" DIGEST "\n" {field field}
//   field = LENGTH ":" BYTES
class Memo {
 public:
  // Reads the file at the first question. One that is damaged, or of another format, counts as empty.
  explicit Memo(fs::path file) : file_(std::move(file)) {}
  // Saves also after an error, so that mending a spec and trying again is quick.
  ~Memo() { save(); }

  std::optional<std::string> find(const std::string& key);
  void store(const std::string& key, std::string value);
  // Writes only if something was stored.
  void save();

 private:
  struct Entry {
    std::string value;
    bool used = false;
  };

  void load();

  fs::path file_;
  std::mutex mutex_;
  bool loaded_ = false;
  bool changed_ = false;
  std::unordered_map<std::string, Entry> entries_;
};

std::string pack_fields(const Strings& fields);
// Nothing if the text is not what pack_fields() wrote.
Strings unpack_fields(std::string_view text);

}  // namespace bld::trace
