#include "bot/job.hpp"
#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <array>
#include "fetch/image.hpp"
#include "fetch/url.hpp"
#include "gpu/kind.hpp"
#include "os/interrupt.hpp"
#include "sandbox/sandbox.hpp"

namespace bld::bot {
namespace {

constexpr const char* kInside = "/.bld-ci";
constexpr const char* kLogName = "log.txt";
constexpr size_t kLargestLog = size_t{64} << 20U;
constexpr unsigned kNobody = 65534;

// Makes the clone $0 a tree with its pull requests merged into their base, and runs the other arguments.
constexpr const char* kMergeSource = R"(git -C "$0" checkout -q --detach base
for ref in $(git -C "$0" for-each-ref --format='%(refname)' refs/with); do
  git -C "$0" -c user.name=bld -c user.email=bld@localhost merge -q --no-edit "$ref"
done
rm -rf "$0/.git"
exec "$@")";

// The summary names it, and thereby the commits.
fs::path source_folder(const std::string& repository, const std::vector<forge::Pull>& pulls) {
  fs::path folder = fs::path("with") / repository;
  for (const forge::Pull& pull : pulls) folder /= fmt::format("{}-{}", pull.number, pull.head);
  return folder;
}

// The clone stands where the bot's own checkout does, so that relative paths in build.yaml mean the same.
fs::path own_checkout(const Settings& settings) {
  for (fs::path top = settings.file.parent_path(); top.has_relative_path(); top = top.parent_path()) {
    if (fs::exists(top / ".git")) return top;
  }
  return settings.file.parent_path();
}

void give_to_nobody(const fs::path& folder) {
  for (const auto& name : concat(os::list_tree(folder), {"."})) {
    if (::lchown((folder / name).c_str(), kNobody, kNobody) != 0) {
      throw Error::system("cannot hand the test to the user nobody").hint("run the bot as a user other than root");
    }
  }
}

os::Environment sealed_environment() {
  os::Environment env = sandbox::base_environment();
  env["XDG_CACHE_HOME"] = fs::path(kInside) / "cache";
  // HOME gives "~/" its meaning in build.yaml. The folder itself is not there.
  const Strings names = words(
      "HOME http_proxy https_proxy ftp_proxy all_proxy no_proxy HTTPS_PROXY NO_PROXY SSL_CERT_FILE "
      "AWS_ENDPOINT_URL AWS_ENDPOINT_URL_S3 PIP_INDEX_URL");
  for (const auto& name : concat(names, gpu::home_variables())) {
    const std::string value = os::get_env(name.c_str());
    if (!value.empty() && !has_text(value, "@")) env[name] = value;
  }
  return env;
}

bool is_open_to_test(const fs::path& folder) {
  if (!fs::exists(folder)) return false;
  for (fs::path part = folder; ::geteuid() == 0 && part.has_relative_path(); part = part.parent_path()) {
    if ((fs::status(part).permissions() & fs::perms::others_exec) == fs::perms::none) return false;
  }
  return true;
}

std::string folder_or_url(const std::string& place) {
  return place.starts_with("file://") ? fetch::percent_decode(fetch::Url(place).address) : place;
}

// A cache's password, or a signature in its query, would be the change's to read.
Strings usable_caches(const Settings& settings) {
  Strings caches;
  for (const auto& written : settings.caches) {
    const std::string cache = folder_or_url(written);
    if (cache.starts_with('/') ? is_open_to_test(cache) : without_credentials(cache) == cache) caches.push_back(cache);
  }
  return caches.empty() ? Strings{"none"} : caches;
}

Strings shared_options(const Site& site) {
  Strings words{"--config", site.settings.file, "-j", std::to_string(site.settings.jobs)};
  const auto each = [&](const std::string& name, const auto& values) {
    for (const auto& value : values) append(words, {name, value});
  };
  each("--preset", site.options.presets);
  each("--levels", site.options.levels);
  for (const auto& [key, archs] : site.options.gpu_archs) each(gpu::find_kind(key)->option(), archs);
  each("--define", site.options.defines);
  each("--upstream", site.settings.upstreams);
  each("--cache", usable_caches(site.settings));
  each("--trust", site.settings.trust);
  for (const auto& folder : site.options.specs) append(words, {"--specs", os::absolute_path(folder)});
  if (!site.options.image.empty())
    append(words, {"--image", site.settings.image_source.empty() ? "none" : site.settings.image_source});
  if (!site.options.time_limit.empty()) append(words, {"--time-limit", site.options.time_limit});
  if (site.settings.offline) words.emplace_back("--offline");
  return words;
}

}  // namespace

bool is_in_system(const fs::path& path) {
  const Strings folders{"/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64"};
  return std::ranges::any_of(folders, [&](const auto& folder) { return os::is_within(path, folder); });
}

static std::vector<fs::path> folders_named_in(const Settings& settings) {
  std::vector<fs::path> folders = settings.upstreams;
  folders.push_back(settings.ci.over);
  for (const auto& cache : usable_caches(settings)) folders.emplace_back(cache);
  folders.push_back(fetch::image_path(settings.image_source));
  for (const auto& entry : settings.system) folders.push_back(entry.second.prefix);
  folders.emplace_back(os::get_env("SSL_CERT_FILE"));
  for (const auto& name : gpu::home_variables()) folders.emplace_back(os::get_env(name.c_str()));
  const fs::path checkout = own_checkout(settings);
  std::vector<fs::path> inputs = settings.specs;
  append(inputs, settings.toolfiles);
  for (const Mirror& mirror : settings.mirrors) {
    for (const auto& place : mirror.replacements) inputs.emplace_back(folder_or_url(place));
  }
  // Those within the repository come with the commits.
  std::erase_if(inputs, [&](const fs::path& folder) { return os::is_within(folder, checkout); });
  append(folders, inputs);
  std::erase_if(folders, [](const fs::path& folder) { return !folder.is_absolute() || !fs::exists(folder); });
  // What lies among the system's folders is there already, unless it is a link that leads out of them.
  for (fs::path& folder : folders) {
    if (is_in_system(folder)) folder = fs::canonical(folder);
  }
  return without(folders, is_in_system);
}

std::vector<fs::path> shared_folders(const Site& site) {
  std::vector<fs::path> folders = folders_named_in(site.settings);
  if (site.settings.ci.matrix.empty()) return folders;
  for (const Strings& presets : site.settings.ci.combinations) {
    config::Options options = site.options;
    options.config = site.settings.file;
    append(options.presets, presets);
    for (const fs::path& folder : folders_named_in(config::load_settings(options))) add_unique(folders, folder);
  }
  return folders;
}

fetch::Git new_clone(const fs::path& folder, const forge::Pull& pull, const std::string& token) {
  // The empty helper drops the user's own, which would store the token. The next answers for this URL alone.
  const std::string helper = R"(!f() { printf 'username=x-access-token\npassword=%s\n' "$BLD_FORGE_TOKEN"; }; f)";
  fetch::Git clone(folder, {"credential.helper=", fmt::format("credential.{}.helper={}", pull.clone_url, helper),
                            "user.name=bld", "user.email=bld@localhost", "commit.gpgSign=false"});
  clone.usual_timeout = 3600;
  clone.env["GIT_ALLOW_PROTOCOL"] = "http:https";
  clone.env["BLD_FORGE_TOKEN"] = token;
  fs::create_directories(folder);
  Strings init{"init", "--quiet", "--template=", "."};
  if (pull.head.size() == 64) init.emplace_back("--object-format=sha256");
  clone.must(init);
  return clone;
}

void fetch_refs(const fetch::Git& clone, const forge::Pull& pull, const Strings& refspecs, int attempts) {
  const Strings arguments = concat({"fetch", "--quiet", "--no-tags", "--", pull.clone_url}, refspecs);
  for (int attempt = 1;; os::pause_for(attempt++)) {
    const os::Result fetched = clone.run(arguments);
    if (fetched.ok()) return;
    if (attempt == attempts) throw Error::failure("cannot fetch the commits: " + std::string(trim(fetched.err)));
  }
}

SealedRun::SealedRun(const Site& site, Task task, const std::string& token) : task_(std::move(task)) {
  for (const char* name : {"out", "tmp", "work", "keys"}) fs::create_directory(scratch_ / name);
  fetch_commits(token);
  // --config needs a file to point at. `ci run` reads the one that each commit has in that place.
  os::write_file(scratch_ / "clone" / site.settings.file.lexically_relative(own_checkout(site.settings)), "");
  // Copies, since whoever runs the test may be unable to reach the originals.
  os::copy_tree(site.installation.libexec, scratch_ / "program/libexec");
  fs::copy_file("/proc/self/exe", scratch_ / "program/bld");
  os::Command command = boxed_command(site);
  // Root could read all of /etc, and the kernel would refuse the builds their own sandboxes inside root's.
  if (::geteuid() == 0) {
    give_to_nobody(scratch_.path());
    const std::string id = std::to_string(kNobody);
    command.argv.insert(command.argv.begin(), {"setpriv", "--reuid", id, "--regid", id, "--clear-groups"});
  }

  os::remove_tree(task_.out);
  fs::create_directories(task_.out);
  log_ = os::open_file(task_.out / kLogName, O_WRONLY | O_CREAT | O_TRUNC);
  os::Pipe pipe = os::make_pipe();
  command.fds = {{1, pipe.write.get()}, {2, pipe.write.get()}};
  // What the bot has inherited, the change must not.
  const os::Fd null = os::open_file("/dev/null", O_RDONLY);
  for (const auto& entry : fs::directory_iterator("/proc/self/fd")) {
    const int fd = std::stoi(entry.path().filename());
    if (fd > 2 && ::fcntl(fd, F_GETFD) == 0) command.fds[fd] = null.get();
  }
  output_ = std::move(pipe.read);
  process_.emplace(command);
}

SealedRun::~SealedRun() {
  process_.reset();
  // The pipe closes with the last of the sandbox's processes. Only then can the scratch folder go.
  pollfd closed{output_.get(), 0, 0};
  if (output_) ::poll(&closed, 1, 30000);
}

void SealedRun::fetch_commits(const std::string& token) const {
  // By name, not by the pull request's ref: that may have moved on since the request.
  Strings refspecs{fmt::format("+refs/heads/{}:refs/heads/base", task_.pull.base),
                   task_.pull.head + ":refs/heads/change"};
  for (const auto& [repository, pulls] : task_.with) {
    Strings own{fmt::format("+refs/heads/{}:refs/heads/base", pulls[0].base)};
    for (const forge::Pull& other : pulls)
      (repository.empty() ? refspecs : own).push_back(fmt::format("{}:refs/with/{}", other.head, other.number));
    if (repository.empty()) continue;
    fetch_refs(new_clone(scratch_ / "work" / source_folder(repository, pulls), pulls[0], token), pulls[0], own, 3);
  }
  // A fork's commit takes a moment to reach the repository.
  fetch_refs(new_clone(scratch_ / "clone", task_.pull, token), task_.pull, refspecs, 3);
  // No file of the change is checked out on this side of the sandbox.
  os::write_file(scratch_ / "clone/.git/HEAD", task_.pull.head + "\n");
}

os::Command SealedRun::boxed_command(const Site& site) const {
  using sandbox::Mount;
  const fs::path inside = kInside;
  sandbox::Box box{.network = !site.settings.offline, .env = sealed_environment(), .cwd = own_checkout(site.settings)};
  box.mounts = {{Mount::Kind::kWritable, scratch_ / "tmp", "/tmp"},
                {Mount::Kind::kWritable, scratch_ / "work", inside},
                {Mount::Kind::kReadOnly, scratch_ / "program", inside / "program"},
                {Mount::Kind::kWritable, scratch_ / "clone", box.cwd},
                {Mount::Kind::kWritable, scratch_ / "out", task_.out}};
  for (const fs::path& folder : shared_folders(site)) box.mounts.push_back(Mount::read_only(folder));
  for (const fs::path& key : site.settings.trust) {
    const fs::path copy = scratch_ / "keys" / std::to_string(box.mounts.size());
    os::write_file(copy, os::read_file(key));
    box.mounts.push_back({Mount::Kind::kReadOnly, copy, key});
  }
  // A folder before what is mounted inside it. The clone thus also hides a checkout within a shared folder.
  std::ranges::stable_sort(box.mounts, {}, [](const Mount& mount) { return mount.target.native().size(); });

  Strings argv{inside / "program/bld", "ci", "run", "--base", "refs/heads/base", "--head", task_.pull.head};
  append(argv, {"--out", task_.out, "--root", inside / "root", "--public-sources"});
  for (const auto& [repository, pulls] : task_.with) {
    const fs::path source = inside / source_folder(repository, pulls);
    if (repository.empty()) {
      for (const forge::Pull& other : pulls) append(argv, {"--with", other.head});
    } else {
      argv.insert(argv.begin(), {"/bin/bash", "-ec", kMergeSource, source});
      append(argv, {"--source", site.settings.ci.repositories.at(repository) + "=" + source.string()});
    }
  }
  if (!task_.url.empty()) append(argv, {"--url", task_.url});
  const std::string& arch = task_.arch.empty() ? site.options.arch : task_.arch;
  if (!arch.empty()) append(argv, {"--arch", arch});
  return sandbox::wrap(box, concat(argv, shared_options(site), site.packages));
}

bool SealedRun::wait_for(double seconds) {
  std::array<char, 65536> buffer;
  for (const os::Stopwatch clock; output_ && clock.seconds() < seconds;) {
    std::array<pollfd, 2> watched{{{output_.get(), POLLIN, 0}, {os::interrupt_fd(), POLLIN, 0}}};
    ::poll(watched.data(), watched.size(), 100);
    os::throw_if_interrupted();
    if (watched[0].revents == 0) continue;
    const ssize_t count = ::read(output_.get(), buffer.data(), buffer.size());
    if (count <= 0) {
      output_.reset();
    } else if (logged_ < kLargestLog) {
      os::write_all(log_.get(), {buffer.data(), static_cast<size_t>(count)}, task_.out / kLogName);
      logged_ += static_cast<size_t>(count);
    }
  }
  return !output_;
}

bool SealedRun::finish() {
  const int status = process_ ? process_->wait().status : -1;
  copy_plain_files(scratch_ / "out", task_.out, kLogName);
  const std::string summary = os::read_or_empty(task_.out / "summary.md");
  if (status == 0 && summary.starts_with("+1")) return true;
  if (status == 1 && summary.starts_with("-1")) return false;
  throw Error::failure("'bld ci run' ended with status {}\n{}", status, join(os::tail(task_.out / kLogName, 20), "\n"));
}

}  // namespace bld::bot
