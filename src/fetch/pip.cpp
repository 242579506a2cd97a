
#include "fetch/archive.hpp"
#include "fetch/guard.hpp"
#include "fetch/request.hpp"
#include "fetch/url.hpp"
#include "fetch/verify.hpp"
#include "os/process.hpp"

namespace bld::fetch {
namespace {

constexpr std::uint64_t kMaxIndexPageBytes = std::uint64_t{256} << 20U;

struct IndexFile {
  std::string url;
  std::string name;
  std::string sha256;
};

// As PEP 503 has it: "Foo_bar" and "foo.bar" are "foo-bar".
std::string normal_project(std::string_view name) { return join(words(to_lower(name), "-_."), "-"); }

// "2024.01.0" and "2024.1" are the same release.
Strings normal_release(std::string_view version) {
  Strings parts = words(to_lower(version), "-_.");
  for (auto& part : parts) part.erase(0, std::min(part.find_first_not_of('0'), part.size() - 1));
  while (parts.size() > 1 && parts.back() == "0") parts.pop_back();
  return parts;
}

// The links of a page of the simple API.
std::vector<IndexFile> index_files(const std::string& page) {
  const std::string lower = to_lower(page);
  std::vector<IndexFile> files;
  for (size_t at = 0; (at = lower.find("href=", at)) != std::string::npos;) {
    at += 5;
    const bool quoted = page[at] == '"' || page[at] == '\'';
    const size_t end = quoted ? page.find(page[at], at + 1) : page.find_first_of(" \t\r\n>", at);
    if (end == std::string::npos) break;
    if (quoted) ++at;
    const Strings link = split(replace_all(page.substr(at, end - at), "&amp;", "&") + "#", '#');
    files.push_back({link[0], file_name_of("./" + link[0]), link[1].starts_with("sha256=") ? link[1].substr(7) : ""});
    at = end;
  }
  return files;
}

const IndexFile* find_release(const std::vector<IndexFile>& files, const std::string& project,
                              const std::string& version, const Strings& endings) {
  for (const auto& ending : endings) {
    for (const auto& file : files) {
      if (!file.name.ends_with(ending)) continue;
      const std::string stem = file.name.substr(0, file.name.size() - ending.size());
      for (size_t dash = 0; (dash = stem.find('-', dash + 1)) != std::string::npos;) {
        if (normal_project(stem.substr(0, dash)) == project &&
            normal_release(stem.substr(dash + 1)) == normal_release(version)) {
          return &file;
        }
      }
    }
  }
  return nullptr;
}

// Only options that choose among a release's files: a URL must not redirect pip or make it run code.
Strings wheel_options(const Url& url) {
  const Strings given = words(percent_decode(replace_all(url.option("pip_options").value_or(""), "+", " ")));
  const Strings choosing = words("--platform --python-version --implementation --abi --only-binary");
  const Strings needless = words("--no-deps --no-cache-dir --no-build-isolation --prefer-binary --pre");
  Strings options;
  for (size_t i = 0; i < given.size(); ++i) {
    const std::string name = given[i].substr(0, given[i].find('='));
    if (contains(needless, name)) continue;
    if (!contains(choosing, name) && name != "--no-binary") {
      throw Error::usage("pip_options may not hold '{}'; known are {}, --no-binary, {}", name, join(choosing, ", "),
                         join(needless, ", "));
    }
    std::string option = given[i];
    if (option == name && i + 1 < given.size()) option += "=" + given[++i];
    if (name != "--no-binary") options.push_back(option);
  }
  return options;
}

// Which wheel fits a machine is pip's knowledge. It gets no source archive, whose setup.py it would run.
void download_wheel(const std::string& requirement, const Strings& options, const fs::path& folder,
                    const std::string& guard) {
  Strings argv = words("python3 -m pip download -q --no-deps --no-cache-dir --no-input --disable-pip-version-check");
  argv = concat(argv, options, {"--only-binary=:all:", "--dest=.", "--", requirement});
  os::Environment env = os::current_environment();
  if (!guard.empty()) use_proxy(env, env["PIP_PROXY"] = guard);
  const os::Result result = os::run({.argv = argv, .env = env, .cwd = folder});
  if (!result.ok()) {
    throw Error::failure("the index has no file of {} for every machine, and pip found no wheel: {}", requirement,
                         trim(result.err));
  }
}

constexpr std::string_view kFileList = "files.list";

void pack_with_list(const fs::path& content, const fs::path& archive) {
  os::write_file(content / kFileList, join(os::list_tree(content), "\n") + "\n");
  pack(content, "", archive);
}

}  // namespace

void pack_as_pip_source(const fs::path& given, const std::string& release, const fs::path& archive) {
  const os::TempDir work(archive.parent_path());
  const fs::path content = work / "content";
  fs::create_directory(content);
  if (given.extension() == ".whl") {
    fs::copy_file(given, content / given.filename());
  } else if (fs::is_directory(given)) {
    pack(given, release, content / (release + ".tar.gz"));
  } else {
    unpack(given, work / "tree");
    if (os::is_present(work / "tree" / kFileList)) return pack(work / "tree", "", archive);
    // Specs that patch it take gzip for granted.
    pack(work / "tree", "", content / (release + ".tar.gz"));
  }
  pack_with_list(content, archive);
}

fs::path fetch_pip(const Request& request) {
  const Url url(request.url);
  const Strings parts = words(url.address, "/");
  if (parts.size() < 2 || !is_plain_word(parts[0], "-_.") || !is_plain_word(parts[1], "-_.+!")) {
    throw Error::usage("a pip source is pip://NAME/VERSION");
  }
  const std::string project = normal_project(parts[0]);
  const Strings options = wheel_options(url);

  std::string index = os::get_env("PIP_INDEX_URL");
  if (index.empty()) index = "https://pypi.org/simple";
  const bool local = Url(index).is_local();
  index += (index.ends_with('/') ? "" : "/") + project + (local ? "/index.html" : "/");
  const os::TempDir work(request.folder);
  TransferOptions page_options = request.transfer;
  page_options.max_bytes = kMaxIndexPageBytes;
  const Transfer page = download(index, work / "page", page_options);
  require_done(page, index + ": ");

  Strings endings;
  if (!contains(options, "--only-binary=:all:")) endings = {".tar.gz", ".zip", ".tar.bz2", ".tar.xz", ".tgz"};
  append(endings, {"-py3-none-any.whl", "-py2.py3-none-any.whl"});
  const auto files = index_files(os::read_file(work / "page"));
  const fs::path content = work / "content";
  fs::create_directory(content);
  if (const IndexFile* file = find_release(files, project, parts[1], endings)) {
    const std::string link = resolve_link(page.final_url, file->url);
    if (link.empty() || (Url(link).is_local() && !local))
      throw Error::failure("the index has a bad link: " + file->url);
    require_done(download(link, content / file->name, request.transfer), link + ": ");
    verify_download(content / file->name, to_lower(file->sha256));
  } else {
    download_wheel(parts[0] + "==" + parts[1], options, content, request.transfer.guard);
  }
  pack_with_list(content, request.folder / request.name);
  return request.folder / request.name;
}

}  // namespace bld::fetch
