#include "programs/shim/call.hpp"

#include <fnmatch.h>

#include <algorithm>

namespace bld::shim {
namespace {

// Lists of words, each between two spaces.
constexpr std::string_view kTakeValue =
    " -o -x -I -D -U -L -l -include -isystem -MF -MT -Xlinker --output --include-directory --define-macro ";
constexpr std::string_view kHostTakeValue =
    " -A -B -J -T -e -u -z -MQ -MJ -imacros -idirafter -iprefix -iquote -isysroot -imultilib -iwithprefix"
    " -iwithprefixbefore -include-pch -aux-info -dumpbase -dumpbase-ext -dumpdir -wrapper -specs --param --sysroot"
    " -Xassembler -Xpreprocessor -Xclang -Xanalyzer -Xarch_device -Xarch_host -Xcuda-ptxas -Xcuda-fatbinary"
    " -Xopenmp-target -mllvm -target -arch -rpath --config -fintrinsic-modules-path -serialize-diagnostics ";
constexpr std::string_view kNvccTakeValue =
    " -ccbin --compiler-bindir -arch --gpu-architecture -code --gpu-code -gencode --generate-code -Xcompiler"
    " --compiler-options --linker-options -Xptxas --ptxas-options -Xnvlink --nvlink-options -Xarchive -Xfatbin"
    " -Xcudafe -Xcicc -Werror --Werror -std --std -rdc --relocatable-device-code -cudart --cudart -cudadevrt -t"
    " --threads -odir --output-directory --output-file --include-path --system-include --library --library-path"
    " --pre-include -keep-dir --keep-dir -maxrregcount --maxrregcount -default-stream --default-stream -O --optimize"
    " -diag-suppress --diag-suppress --x -m --machine -optf --options-file ";
constexpr std::string_view kMakeNoCode = " -E -M -MM -### -cc1 -cc1as --version --help -dumpversion -dumpmachine ";
constexpr std::string_view kDeviceOnly =
    " -ptx --ptx -cubin --cubin -fatbin --fatbin -optix-ir --optix-ir --cuda-device-only --offload-device-only ";
constexpr std::string_view kCompileOnly = " -c --compile -dc --device-c -dw --device-w -dlink --device-link ";
constexpr std::string_view kSourceEndings = " c i cc cp cxx cpp CPP c++ C ii cu hip m mm s S sx ";
constexpr std::string_view kFortranEndings = " f for ftn fpp f90 f95 f03 f08 F FOR FTN FPP F90 F95 F03 F08 ";

bool listed(std::string_view list, std::string_view word) {
  if (word.empty() || word.find(' ') != std::string_view::npos) return false;
  for (size_t at = 0; (at = list.find(word, at + 1)) != std::string_view::npos;) {
    if (list[at - 1] == ' ' && list[at + word.size()] == ' ') return true;
  }
  return false;
}

std::string_view ending_of(std::string_view path) { return path.substr(path.rfind('.') + 1); }
bool is_fortran(std::string_view path) { return listed(kFortranEndings, ending_of(path)); }

class CallReader {
 public:
  explicit CallReader(const Settings& settings) : settings_(settings), nvcc_(settings.family == Family::kNvcc) {}

  Call read(const Words& arguments) {
    for (size_t i = 0; i < arguments.size(); ++i) {
      const std::string& word = arguments[i];
      if (!word.starts_with('-') || word == "-") {
        take_file(word);
      } else if (i + 1 < arguments.size() && takes_value(word)) {
        take_pair(word, arguments[++i]);
      } else {
        take_option(word);
      }
    }
    finish();
    return std::move(call_);
  }

 private:
  bool takes_value(std::string_view option) const {
    return listed(kTakeValue, option) || listed(nvcc_ ? kNvccTakeValue : kHostTakeValue, option);
  }

  bool is_host_list(std::string_view option) const {
    return nvcc_ && listed(" -Xcompiler --compiler-options ", option);
  }

  bool matches(const std::string& option) const {
    const Words& own = settings_.level_flags;
    if (own.size() > 1 && std::ranges::find(own, option) != own.end()) return false;
    return std::ranges::any_of(
        settings_.drop, [&](const std::string& glob) { return ::fnmatch(glob.c_str(), option.c_str(), 0) == 0; });
  }

  void take_file(const std::string& path) {
    const bool source = language_given_ || listed(kSourceEndings, ending_of(path)) || is_fortran(path);
    (source ? call_.sources : call_.inputs).push_back(path);
    call_.arguments.push_back(path);
  }

  void take_option(const std::string& option) {
    const size_t equals = option.find('=');
    if (equals != std::string::npos && is_host_list(option.substr(0, equals))) {
      const std::string rest = edit_host_list(option.substr(equals + 1));
      if (!rest.empty()) call_.arguments.push_back(option.substr(0, equals + 1) + rest);
    } else if (matches(option)) {
      call_.dropped.push_back(option);
    } else {
      call_.arguments.push_back(option);
      note(option);
    }
  }

  void take_pair(const std::string& option, std::string value) {
    const std::string joined = option + (option.size() == 2 ? "" : "=") + value;
    if (is_host_list(option)) {
      value = edit_host_list(value);
      if (value.empty()) return;
    } else if (option != "-o" && (matches(option) || matches(joined) || (option.starts_with("-X") && matches(value)))) {
      call_.dropped.push_back(joined);
      return;
    } else {
      note(option == "-Xarch_host" ? value : joined);
    }
    call_.arguments.push_back(option);
    call_.arguments.push_back(value);
  }

  // nvcc hands the host compiler a list that commas or spaces separate. Returns what is left of it.
  std::string edit_host_list(const std::string& list) {
    std::string rest;
    for (size_t start = 0, end = 0; start < list.size(); start = end + 1) {
      end = std::min(list.find_first_of(", ", start), list.size());
      const std::string piece = list.substr(start, end - start);
      std::string option = piece;
      std::erase(option, '"');
      if (option.starts_with('-') && matches(option)) {
        call_.dropped.push_back(option);
        // The quotes may enclose its neighbours too.
        rest.append(piece.size() - option.size(), '"');
        continue;
      }
      if (option.starts_with('-')) note(option);
      rest += (rest.empty() ? "" : list.substr(start - 1, 1)) + piece;
    }
    return rest.find_first_not_of("\", ") == std::string::npos ? "" : rest;
  }

  void note(const std::string& option) {
    const auto value = [&] { return option.substr(option.find('=') + 1); };
    if (option.starts_with("--output=") || option.starts_with("--output-file=")) {
      call_.output = value();
    } else if (option.starts_with("-o") && !(nvcc_ && (option.starts_with("-odir") || option.starts_with("-opt")))) {
      call_.output = option.substr(nvcc_ && option[2] == '=' ? 3 : 2);
    } else if (settings_.family == Family::kVendor && option.starts_with("-x") &&
               (std::isupper(option[2]) != 0 || option == "-xhost")) {
      // Intel's way to name a CPU.
      call_.options.push_back(option == "-xHost" || option == "-xhost" || option == "-xHOST" ? "-march=native"
                                                                                             : option);
      has_march_ = true;
    } else if (option.starts_with("-x") || option.starts_with("--x=")) {
      language_given_ = option != "-xnone";
    } else {
      call_.options.push_back(option);
    }
    // On Arm, gcc warns of an -march that differs from -mcpu. Elsewhere that only tunes.
    if (option.starts_with("-march=") || (option.starts_with("-mcpu=") && settings_.machine() == kArm))
      has_march_ = true;
    if (listed(" -m16 -m32 -mx32 -m64 ", option)) other_width_ = option != "-m64";
    if (option.starts_with("--target=") || option.starts_with("-target="))
      other_cpu_ = !value().starts_with(settings_.machine().name);
    if (listed(kDeviceOnly, option)) other_cpu_ = true;
    if (listed(kMakeNoCode, option) || option.starts_with("-print-") || option.starts_with("--print-") ||
        option.starts_with("--help=")) {
      probe_ = true;
    }
    if (listed(kCompileOnly, option) && call_.mode == Mode::kLink) call_.mode = Mode::kCompile;
    if (option == "-S" || option == "-fsyntax-only") call_.mode = Mode::kAssembly;
  }

  void finish() {
    if (probe_ || (call_.sources.empty() && call_.inputs.empty())) {
      call_.mode = Mode::kProbe;
    } else if (other_width_ || other_cpu_) {
      call_.mode = Mode::kOtherTarget;
    } else if (!has_march_) {
      for (const std::string& flag : settings_.level_flags) {
        if (nvcc_) call_.added.emplace_back("-Xcompiler");
        call_.added.push_back(flag);
      }
      call_.options.insert(call_.options.begin(), settings_.level_flags.begin(), settings_.level_flags.end());
    }
    // These calls have no -c and yet link nothing, so clang would warn of an unused -L.
    const bool links_nothing =
        listed(" pch gch pcm ast ", ending_of(call_.output)) || std::ranges::count(call_.options, "--analyze") > 0;
    if (call_.mode == Mode::kLink && !links_nothing) call_.appended = settings_.added_link_flags;
    if (!call_.sources.empty() && std::ranges::all_of(call_.sources, is_fortran)) add_fortran_flags();
  }

  void add_fortran_flags() {
    // The padded prefix alone is longer than the 132 columns of gfortran before 14. A later flag of the build wins.
    if (settings_.family == Family::kFortran) call_.added.emplace_back("-ffree-line-length-none");
    if (settings_.headers.empty()) return;
    // No variable leads to modules. -I goes before -J, where the build's own modules are, so that is named first.
    for (const std::string& option : call_.options) {
      if (option.starts_with("-J")) call_.appended.push_back("-I" + option.substr(2));
    }
    call_.appended.push_back("-I" + settings_.headers);
  }

  const Settings& settings_;
  const bool nvcc_;
  Call call_;
  bool language_given_ = false;
  bool has_march_ = false;
  bool other_width_ = false;
  bool other_cpu_ = false;
  bool probe_ = false;
};

}  // namespace

bool Call::is_rule_file(std::string_view path) const {
  return std::ranges::any_of(options, [&](const std::string& option) {
    if (option == "-MD" || option == "-MMD") return path.ends_with(".d");
    if (!option.starts_with("-MF") && !option.starts_with("-Wp,-M")) return false;
    return base_name(path) == base_name(std::string_view(option).substr(option.find_last_of("=,") + 1));
  });
}

Call read_call(const Words& arguments, const Settings& settings) {
  // The assembler and the linker are only observed.
  if (settings.family == Family::kBinutils) return {.mode = Mode::kProbe, .arguments = arguments};
  if (settings.family == Family::kRust) return read_rust_call(arguments, settings);
  return CallReader(settings).read(arguments);
}

}  // namespace bld::shim
