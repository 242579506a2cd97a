#pragma once

#include "env/steps.hpp"

namespace bld::env {

// Each statement ends in a semicolon, and none is a comment.
// With `fresh`, no folder is in a search path yet, which saves looking for it.
std::string write_sh(const Steps& steps, bool fresh = false);
std::string write_csh(const Steps& steps);
std::string write_fish(const Steps& steps);

std::string csh_quote(std::string_view text);

// For `sh -c CODE sh NAME FOLDERS MODE OLD`. Prints the search path OLD with FOLDERS moved to its front, or fails
// if there is nothing to add. Empty items stay, and an empty MANPATH gets one: it stands for the system's pages.
constexpr std::string_view kMergePath =
    R"(set -f; IFS=:; sep=; for item in $2; do if [ $3 = all ] || [ -d "$item" ]; then printf %s "$sep$item"; sep=:; )"
    R"(fi; done; [ -n "$sep" ] || exit; [ -n "$4" ] || [ $1 = MANPATH ] || exit 0; old=$4:; for item in $old; do )"
    R"(case :$2: in *:"$item":*) ;; *) printf :%s "$item";; esac; done)";

// The MODE of kMergePath.
inline const char* merge_mode(const Step& step) { return step.kind == Step::Kind::kPrepend ? "all" : "existing"; }

// For each kind of step a format: {0} is the name, {1} the value as a word, and {2} is kAnswer.
using StepForms = std::map<Step::Kind, std::string_view>;
// Only the name of an alias may need quotes.
std::string statement(const StepForms& forms, const Step& step, const std::string& quoted_name,
                      const std::string& word);

}  // namespace bld::env
