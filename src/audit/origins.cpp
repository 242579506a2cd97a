#include "audit/origins.hpp"

#include "base/error.hpp"
#include "elf/sections.hpp"
#include "isa/code.hpp"

namespace bld::audit {
namespace {

using shim_format::Mode;

// 0 for a part without code.
size_t code_fingerprint(const elf::Part& part) {
  constexpr size_t kSampleBytes = 65536;
  size_t fingerprint = 0;
  for (const elf::Section& section : part.sections) {
    if (!section.name.starts_with(".text") || section.bytes.empty()) continue;
    fingerprint += std::hash<std::string_view>()(section.bytes.substr(0, kSampleBytes)) ^ section.bytes.size();
  }
  return fingerprint;
}

bool makes_linked_file(const Call& call) { return call.mode == Mode::kLink && !contains(call.options, "-r"); }

std::vector<fs::path> output_paths(const Call& call) {
  if (call.mode == Mode::kProbe || call.mode == Mode::kOtherTarget) return {};
  if (!call.output.empty()) return {(call.folder / call.output).lexically_normal()};
  if (call.mode == Mode::kLink) return {call.folder / "a.out"};
  std::vector<fs::path> paths;
  for (const fs::path source : call.sources) {
    paths.push_back(call.folder / source.filename().replace_extension(call.mode == Mode::kCompile ? ".o" : ".s"));
  }
  return paths;
}

}  // namespace

Origins::Origins(const VariantInput& input, const std::vector<Call>& calls) : input_(input) {
  std::map<fs::path, size_t> latest;
  for (const Call& call : calls) {
    for (const fs::path& path : output_paths(call)) {
      const auto [known, is_new] = latest.emplace(path, outputs_.size());
      if (!is_new) outputs_[std::exchange(known->second, outputs_.size())].replaced = true;
      by_name_.emplace(path.filename(), outputs_.size());
      outputs_.push_back({&call, path});
    }
  }
}

// Empty for what lies outside the build folder and the tree.
fs::path Origins::on_host(const fs::path& seen) const {
  const fs::path seen_tree = input_.root / input_.padding / input_.final_tree.lexically_relative(input_.root);
  if (os::is_within(seen, seen_tree)) return input_.tree / seen.lexically_relative(seen_tree);
  if (!os::is_within(seen, input_.seen_build_dir)) return {};
  return input_.build_dir / seen.lexically_relative(input_.seen_build_dir);
}

size_t Origins::fingerprint_of(Output& output) const {
  if (output.fingerprint) return *output.fingerprint;
  size_t fingerprint = 0;
  if (const fs::path file = on_host(output.path); !output.replaced && os::is_readable_file(file)) {
    elf::visit_parts(file, [&](const elf::Part& part) { fingerprint = code_fingerprint(part); });
  }
  output.fingerprint = fingerprint;
  return fingerprint;
}

const Call* Origins::maker_of(const std::string& name, size_t fingerprint, bool linked) {
  const Call* same_name = nullptr;
  const Call* same_file = nullptr;
  for (auto [entry, end] = by_name_.equal_range(name); entry != end; ++entry) {
    Output& output = outputs_[entry->second];
    if (makes_linked_file(*output.call) != linked) continue;
    same_name = output.call;
    if (fingerprint_of(output) == fingerprint) same_file = output.call;
  }
  for (auto output = outputs_.rbegin(); same_file == nullptr && fingerprint != 0 && output != outputs_.rend();
       ++output) {
    if (makes_linked_file(*output->call) == linked && fingerprint_of(*output) == fingerprint) same_file = output->call;
  }
  return same_file != nullptr ? same_file : same_name;
}

Origin Origins::of(const fs::path& file) {
  Origin origin;
  std::set<const Call*> seen;
  add_parts(file, origin, seen);
  std::ranges::sort(origin.units);
  return origin;
}

void Origins::add_parts(const fs::path& file, Origin& origin, std::set<const Call*>& seen) {
  const bool is_installed_file = seen.empty();
  const auto add_part = [&](const elf::Part& part) {
    // A shared library among a link's inputs keeps its code to itself.
    if (part.is_linked() && !is_installed_file) return;
    const fs::path name = part.member.empty() ? file : fs::path(part.member);
    const Call* call = maker_of(name.filename(), code_fingerprint(part), part.is_linked());
    if (part.is_linked()) origin.link = call;
    if (call != nullptr) add_call(*call, origin, seen);
  };
  elf::visit_parts(file, add_part, true);
}

void Origins::add_call(const Call& call, Origin& origin, std::set<const Call*>& seen) {
  if (!seen.insert(&call).second) return;
  if (!call.sources.empty()) origin.units.push_back(&call);
  for (const fs::path& path : inputs_of(call)) {
    const Call* maker = nullptr;
    for (auto [entry, end] = by_name_.equal_range(path.filename()); entry != end; ++entry) {
      const Output& output = outputs_[entry->second];
      if (output.path == path && output.call < &call) maker = output.call;
    }
    if (maker != nullptr) {
      if (!makes_linked_file(*maker)) add_call(*maker, origin, seen);
    } else if (const fs::path file = on_host(path); os::is_readable_file(file)) {
      add_parts(file, origin, seen);
    }
  }
}

std::vector<fs::path> Origins::inputs_of(const Call& call) const {
  Strings names = call.inputs;
  // Assembly may be an earlier call's output.
  std::copy_if(call.sources.begin(), call.sources.end(), std::back_inserter(names),
               [](const std::string& source) { return source.ends_with(".s"); });
  for (const std::string& option : call.options) {
    if (option.starts_with("-Wl,")) {
      for (const std::string& piece : words(option, ",")) {
        if (piece.ends_with(".a") || piece.ends_with(".o")) names.push_back(piece);
      }
    }
    if (!option.starts_with("-l")) continue;
    for (const std::string& folder : call.options) {
      if (!folder.starts_with("-L")) continue;
      const std::string stem = (call.folder / folder.substr(2) / ("lib" + option.substr(2))).lexically_normal();
      if (os::is_readable_file(on_host(stem + ".so")) && !contains(call.options, "-static")) break;
      names.push_back(stem + ".a");
    }
  }
  std::vector<fs::path> paths;
  for (const std::string& name : names) paths.push_back((call.folder / name).lexically_normal());
  return paths;
}

const std::set<std::string, std::less<>>& Origins::functions_of(const Call& call) {
  const auto [entry, is_new] = functions_.try_emplace(&call);
  if (!is_new || call.mode != Mode::kCompile) return entry->second;
  for (const fs::path& path : output_paths(call)) {
    if (!os::is_readable_file(on_host(path))) continue;
    try {
      const auto code = isa::load_code(on_host(path), input_.system.machine());
      if (!code) continue;
      for (const isa::Code::Symbol& symbol : code->symbols) {
        const auto* region = code->region_at(symbol.address);
        if (region != nullptr && region->kind == isa::Code::Region::Kind::kCode) entry->second.emplace(symbol.name);
      }
    } catch (const Error&) {
      continue;  // a damaged leftover names no function
    }
  }
  return entry->second;
}

std::vector<const Call*> Origins::definers(const Origin& origin, std::string_view function) {
  std::vector<const Call*> calls = origin.units;
  if (calls.empty()) {
    for (const Output& output : outputs_) {
      if (!output.replaced) calls.push_back(output.call);
    }
  }
  std::erase_if(calls, [&](const Call* call) { return !functions_of(*call).contains(function); });
  return calls;
}

}  // namespace bld::audit
