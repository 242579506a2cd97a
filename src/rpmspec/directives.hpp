#pragma once

// bld's own directives. Unlike cmsBuild's, they are read after %if and macros have done their work.

#include "model/recipe.hpp"
#include "rpmspec/stream.hpp"

namespace bld::rpmspec {

// True for those that planning needs, which must therefore stand before the first section.
bool is_header_directive(const DirectiveText& directive);

struct Misread {
  std::string problem;
  std::string cure;  // empty if no directive is near
};
// For a line that looks like a directive, and is read as a comment.
std::optional<Misread> misread_directive(std::string_view line);

// Commas part flags too, except where they belong to one: -Wl,-z,now and -fsanitize=address,leak.
Strings flag_words(std::string_view text);

struct Directives {
  struct Digest {
    int source = 0;
    std::string sha256;
    std::string alternate_url;  // empty for SHA256
    Place place;
  };
  struct Edit {
    std::string glob;
    std::string expression;
    Place place;
  };

  int count = 0;
  bool vectorize = false;
  Strings gpus;  // the keys of the kinds of GPU that it holds code for, sorted
  bool network = false;
  bool mixes_levels = false;
  std::vector<Digest> digests;
  std::vector<Edit> edits;
  std::vector<Option> options;
  Strings drop_flags;
  Strings dispatches;
  Strings expect;
  Strings bench;
  Strings results;
  Tolerance tolerance;
  DebugInfo debug_info = DebugInfo::kKeep;

  // False if it is none of ours, and so a comment. Throws, without a place, if its argument is wrong.
  bool add(const DirectiveText& directive, const Place& place);
  // Takes the stream's line if it is one of ours, unless `settings` cancel it. False for any other line.
  bool take(const SpecText& text, const Stream& stream, const std::vector<DirectiveSetting>& settings);
};

}  // namespace bld::rpmspec
