#include "rpmspec/text.hpp"

#include <fmt/format.h>

#include "rpmspec/pasted.hpp"
#include "rpmspec/syntax.hpp"

namespace bld::rpmspec {
namespace {

class Splicer {
 public:
  Splicer(const Includes& includes, SpecText& text) : includes_(includes), text_(text) {}

  void splice(const FilePtr& file, const Line* from, int depth, bool follow) {
    // A file can be imported any number of times.
    bytes_ += file->text.size();
    if (bytes_ > kFileSizeLimit && from != nullptr) {
      throw text_.locate(
          Error::usage(fmt::format("with this file, the spec is larger than {} MiB", kFileSizeLimit >> 20U)), *from);
    }
    text_.parts.push_back({file, from});
    for (const Line& line : file->lines) {
      const auto directive = parse_directive(line.text);
      if (!directive || !contains(kPlainDirectives, directive->name)) {
        text_.lines.push_back(&line);
        continue;
      }
      const bool pulls_file =
          directive->name == "INCLUDE" || directive->name == "IMPORT" || directive->name == "SUBPACKAGE";
      if (pulls_file && !follow) continue;
      text_.directives.push_back({*directive, &line});
      if (directive->name == "INCLUDE") include(line, directive->argument, depth + 1);
    }
  }

  void add_imports() {
    for (const PlainDirective& directive : std::vector(text_.directives)) {
      if (directive.text.name != "IMPORT") continue;
      splice(load(*directive.line, std::string(directive.text.argument)), directive.line, 0, false);
    }
  }

  // "## SUBPACKAGE NAME [IF %MACRO]"
  void add_subpackages() {
    for (const PlainDirective& directive : std::vector(text_.directives)) {
      if (directive.text.name != "SUBPACKAGE") continue;
      const Strings parts = words(directive.text.argument);
      const bool conditional = parts.size() == 3 && parts[1] == "IF" && parts[2].starts_with('%');
      if (parts.size() != 1 && !conditional) {
        throw text_.locate(Error::usage("expected '## SUBPACKAGE NAME' or '## SUBPACKAGE NAME IF %MACRO'"),
                           *directive.line);
      }
      const std::string condition = conditional ? "0%{?" + join(words(parts[2], "%{}"), "") + ":1}" : "1";
      const auto guard = std::make_shared<const File>(directive.line->place().str(), "subpackage " + parts[0],
                                                      "%if " + condition + "\n%endif");
      text_.parts.push_back({guard, directive.line});
      text_.lines.push_back(&guard->lines[0]);
      splice(load(*directive.line, "subpackage-" + parts[0]), directive.line, 0, false);
      text_.lines.push_back(&guard->lines[1]);
    }
  }

 private:
  FilePtr load(const Line& line, const std::string& name) const {
    return text_.included[name] = text_.at(line, name, [&] { return includes_(text_.name, name); });
  }

  void include(const Line& line, std::string_view name, int depth) {
    if (depth > kIncludeDepthLimit) {
      throw text_.locate(Error::usage(fmt::format("includes are nested more than {} deep", kIncludeDepthLimit)), line);
    }
    const FilePtr file = load(line, std::string(name));
    if (std::ranges::count(text_.parts, file, &SpecText::Part::file) == 0) splice(file, &line, depth, true);
  }

  const Includes& includes_;
  SpecText& text_;
  size_t bytes_ = 0;
};

Includes includes_of(const SpecFiles& files) {
  // A file is included once, whichever of its names is used.
  std::map<std::string, FilePtr> by_path;
  std::map<std::string, FilePtr> by_name;
  for (const SpecFile& file : files) {
    FilePtr& read = by_path[file.path];
    if (!read) read = std::make_shared<const File>(file.path, file.included_as, file.text);
    by_name[file.included_as] = read;
  }
  return [by_name](const std::string&, const std::string& name) { return by_name.at(name); };
}

// Fedora, SUSE and OpenHPC name a package with a tag. Their specs need more than a title.
void refuse_other_dialect(const SpecText& text) {
  const auto names_it = [](const Line* line) { return to_lower(trim(line->text)).starts_with("name:"); };
  const auto tag = std::ranges::find_if(text.lines, names_it);
  if (tag == text.lines.end()) return;
  throw text.locate(
      Error::usage("this spec is in the dialect of Fedora, SUSE or OpenHPC, and bld reads that of cmsdist")
          .note(fmt::format("replace Name, Version and Release with '### RPM external {} VERSION'", text.name))
          .note("in Requires and BuildRequires, name other specs, with no version and no -devel")
          .note("write ./configure --prefix=%{i}, make and make install for %configure, %make_build and %make_install")
          .note("install into %{i}, as there is no %{buildroot}; remove %include, %ohpc_* and 'module load'")
          .hint(
              fmt::format("or move this file away, and let 'bld new {} URL' write a spec from the archive", text.name)),
      **tag);
}

void read_title(SpecText& text) {
  const std::string form = fmt::format("write it as '### RPM external {} 1.0'", text.name);
  for (const Line* line : text.lines) {
    if (!line->text.starts_with("###")) continue;
    const auto [keyword, fields] = first_word(line->text.substr(3));
    if (keyword != "RPM") continue;
    const auto [group, after_group] = first_word(fields);
    const auto [name, version] = first_word(after_group);
    if (version.empty())
      throw text.locate(Error::usage("this line needs a group, a name and a version").hint(form), *line);
    if (name != text.name) {
      throw text.locate(Error::usage(fmt::format("the spec of '{}' calls itself '{}'", text.name, name))
                            .hint("give the file and this line the same name"),
                        *line, name);
    }
    text.title = line;
    text.group = group;
    text.version = version.substr(0, version.find("-CMS"));
    text.at(*line, group, [&] { check_path_word("group", text.group); });
    return;
  }
  refuse_other_dialect(text);
  throw Error::usage("the spec has no '### RPM' line").at({text.parts[0].file->path, 1}).hint(form);
}

// Of two sections with the same first line, the later one counts. One inside a %if stays where it is.
void order_sections(SpecText& text) {
  struct Chunk {
    Section section;
    std::string_view start;
    std::vector<const Line*> lines;
  };
  std::vector<Chunk> chunks{{Section::kHeader}};
  int depth = 0;
  for (const Line* line : text.lines) {
    const std::string_view content = trim(line->text);
    if (content.starts_with('%')) {
      const std::string_view keyword = leading_name(content.substr(1));
      if (keyword == "if" || keyword == "ifarch" || keyword == "ifnarch" || keyword == "ifos" || keyword == "ifnos")
        ++depth;
      if (keyword == "endif") --depth;
      if (const auto section = depth <= 0 ? section_started(line->text) : std::nullopt) {
        std::erase_if(chunks, [&](const Chunk& chunk) { return chunk.start == content; });
        chunks.push_back({*section, content});
      }
    }
    chunks.back().lines.push_back(line);
  }
  const auto rank = [](const Chunk& chunk) {
    return chunk.start.starts_with("%description") ? 1 : 2 * static_cast<int>(chunk.section);
  };
  std::ranges::stable_sort(chunks, {}, rank);
  text.lines.clear();
  for (const Chunk& chunk : chunks) append(text.lines, chunk.lines);
  text.header_size = chunks[0].lines.size();
}

}  // namespace

std::optional<Section> section_started(std::string_view line) {
  if (!line.starts_with('%')) return std::nullopt;
  const std::string_view word = leading_name(line.substr(1));
  if (line.size() > word.size() + 1 && !is_blank(line[word.size() + 1])) return std::nullopt;
  if (word == "prep") return Section::kPrep;
  if (word == "build") return Section::kBuild;
  if (word == "install") return Section::kInstall;
  if (word == "check") return Section::kCheck;
  if (word == "post") return Section::kPost;
  static const Strings kOthers =
      words("package description files changelog clean pre preun postun pretrans posttrans verifyscript");
  return contains(kOthers, word) ? std::optional(Section::kOther) : std::nullopt;
}

std::optional<DirectiveText> parse_directive(std::string_view line) {
  if (line.size() < 4 || !line.starts_with("##") || !is_blank(line[2])) return std::nullopt;
  const auto [name, argument] = first_word(line.substr(2));
  return DirectiveText{name, argument};
}

const PlainDirective* SpecText::find(std::string_view directive) const {
  const auto first = std::ranges::find(directives, directive, [](const auto& other) { return other.text.name; });
  return first == directives.end() ? nullptr : &*first;
}

Error SpecText::locate(const Error& error, const Line& line, std::string_view word) const {
  return locate(error, line, line.place(word).column);
}

Error SpecText::locate(const Error& error, const Line& line, int column) const {
  Error located = error.at({line.file->path, line.number, column}, shown_line(line.text));
  if (const auto pasted = find_pasted(line.text); pasted && !has_text(error.what(), pasted->name)) {
    located = located.note(fmt::format("column {} holds {}: {}", pasted->offset + 1, pasted->name, pasted->cure));
  }
  if (line.number > 1 && has_broken_continuation(line.file->lines.at(static_cast<size_t>(line.number - 2)).text)) {
    located = located.note(fmt::format("on line {}, {}", line.number - 1, kBrokenContinuation));
  }
  // A file comes after the one that includes it.
  const File* file = line.file;
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
    if (part->file.get() != file || part->included_from == nullptr) continue;
    located = located.note("included from " + part->included_from->place().str());
    file = part->included_from->file;
  }
  return located;
}

Includes includes_of(const Tree& tree) {
  return [&tree](const std::string& package, const std::string& name) {
    return tree.load(tree.find_for(package, name, ".file"));
  };
}

SpecText assemble(const Includes& includes, const std::string& name, const FilePtr& file, const fs::path& folder) {
  SpecText text{.name = name, .folder = folder};
  Splicer splicer(includes, text);
  splicer.splice(file, nullptr, 0, true);
  read_title(text);
  splicer.add_imports();
  order_sections(text);
  splicer.add_subpackages();
  return text;
}

SpecText assemble_macros(const Includes& includes, const FilePtr& file) {
  SpecText text{.name = "all"};
  Splicer(includes, text).splice(file, nullptr, 0, true);
  text.header_size = text.lines.size();
  return text;
}

SpecFiles files_of(const SpecText& text) {
  if (text.parts.empty()) return {};
  SpecFiles files{{"", text.parts[0].file->path, text.parts[0].file->text}};
  for (const auto& [name, file] : text.included) files.push_back({name, file->path, file->text});
  return files;
}

SpecText reassemble(const Package& package) {
  const Includes includes = includes_of(package.spec);
  return assemble(includes, package.name, includes("", ""), package.spec_folder);
}

SpecText reassemble_macros(const SpecFiles& files) {
  const Includes includes = includes_of(files);
  return files.empty() ? SpecText() : assemble_macros(includes, includes("", ""));
}

}  // namespace bld::rpmspec
