#include "cache/location.hpp"

#include <fmt/format.h>

#include "fetch/url.hpp"

namespace bld::cache {
namespace {

std::string first_set(std::initializer_list<const char*> variables) {
  for (const char* variable : variables) {
    if (std::string value = os::get_env(variable); !value.empty()) return value;
  }
  return "";
}

std::string without_end_slashes(std::string text) { return text.erase(text.find_last_not_of('/') + 1); }

}  // namespace

Location::Location(const std::string& text) : name_(without_credentials(text)) {
  // A cache that is down must not hold up the build for long.
  options_.connect_seconds = 5;
  options_.silence_seconds = 30;
  const fetch::Url parts(text);
  if (text.starts_with('/') || (parts.scheme == "file" && parts.address.starts_with('/'))) {
    folder_ = text.starts_with('/') ? text : fetch::percent_decode(parts.address);
    base_ = "file://" + fetch::percent_encode(folder_.string());
  } else if (words(text).size() != 1) {
    throw Error::usage("a cache's URL holds a blank").hint("write it as %20, or give several caches as a list");
  } else if (parts.scheme == "http" || parts.scheme == "https") {
    base_ = parts.scheme + "://" + without_end_slashes(parts.address);
    if (!parts.options.empty()) query_ = "?" + join(parts.options, "&");
  } else if (parts.scheme == "s3") {
    use_s3(text);
  } else {
    throw Error::usage("'{}' is no cache", name_).hint("give a folder, or an http, https or s3 URL");
  }
}

void Location::use_s3(const std::string& text) {
  const fetch::Url parts(text);
  const auto setting = [&](const char* option, std::initializer_list<const char*> variables) {
    return fetch::percent_decode(parts.option(option).value_or(first_set(variables)));
  };
  const std::string form =
      "write s3://BUCKET/FOLDER?endpoint=https://HOST&region=NAME, and set AWS_ACCESS_KEY_ID and "
      "AWS_SECRET_ACCESS_KEY";
  const std::string bucket = split(parts.address, '/').front();
  if (!is_plain_word(bucket, ".-_")) throw Error::usage("an s3 cache starts with no bucket's name").hint(form);
  name_ = "s3://" + without_end_slashes(parts.address);
  for (const auto& option : parts.options) {
    if (option.starts_with("endpoint=") || option.starts_with("region=")) continue;
    throw Error::usage("{} has the unknown option '{}'", name_, split(option, '=').front()).hint(form);
  }
  const std::string endpoint = setting("endpoint", {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
  if (!endpoint.starts_with("http://") && !endpoint.starts_with("https://")) {
    throw Error::usage(name_ + " has no http or https endpoint").hint(form);
  }
  base_ = without_end_slashes(endpoint) + "/" +
          fetch::percent_encode(fetch::percent_decode(without_end_slashes(parts.address)));

  options_.s3.throttle = std::make_shared<fetch::Throttle>();
  // Without a key, requests are anonymous.
  const std::string key = os::get_env("AWS_ACCESS_KEY_ID");
  if (key.empty()) return;
  fetch::require_s3_signatures();
  const std::string region = setting("region", {"AWS_REGION", "AWS_DEFAULT_REGION"});
  options_.s3 = {region.empty() ? "us-east-1" : region, key, os::get_env("AWS_SECRET_ACCESS_KEY"),
                 options_.s3.throttle};
  if (const std::string token = os::get_env("AWS_SESSION_TOKEN"); !token.empty()) {
    options_.headers.push_back("x-amz-security-token: " + token);
  }
}

std::string Location::url(const std::string& path) const { return base_ + "/" + fetch::percent_encode(path) + query_; }

fetch::TransferOptions Location::options(const std::string& body_sha256) const {
  fetch::TransferOptions options = options_;
  if (!options.s3.region.empty()) options.headers.push_back("x-amz-content-sha256: " + body_sha256);
  return options;
}

fetch::Transfer Location::get(const std::string& path, const fs::path& file, std::uint64_t max_bytes) const {
  using Outcome = fetch::Transfer::Outcome;
  if (is_folder() && ::access((folder_ / path).c_str(), R_OK) != 0) {
    const bool missing = errno == ENOENT;
    return {missing ? Outcome::kMissing : Outcome::kFailed, std::generic_category().message(errno)};
  }
  fetch::TransferOptions limited = options(sha256(""));
  limited.max_bytes = max_bytes;
  return fetch::download(url(path), file, limited);
}

void Location::put(const std::string& path, const fs::path& file) const {
  const auto failure = [&](const std::string& why) { return Error::failure("cannot upload to {}: {}", name_, why); };
  if (is_folder()) {
    try {
      return os::write_file(folder_ / path, os::MappedFile(file).bytes());
    } catch (const fs::filesystem_error& error) {
      throw failure(error.code().message());
    }
  }
  const fetch::Transfer transfer = fetch::upload(url(path), file, options(os::sha256_file(file)));
  if (transfer.ok()) return;
  throw failure(transfer.problem)
      .hint(name_.starts_with("s3:") ? "the bucket must exist, and AWS_ACCESS_KEY_ID must be allowed to write to it"
                                     : "the server must allow PUT; a password goes in ~/.netrc");
}

std::string manifest_path(const std::string& package, const std::string& key) {
  return fmt::format("v1/{}/{}.manifest", package, key);
}

std::string lineage_path(const std::string& package, const std::string& key) {
  return fmt::format("v1/{}/{}.lineage", package, key);
}

std::string release_path(const std::string& name) { return fmt::format("v1/{}.release", name); }

std::string archive_path(const store::Entry& entry) {
  return fmt::format("v1/{}/{}", entry.manifest.name, entry.archive_name());
}

}  // namespace bld::cache
