#include "fetch/libcurl.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "base/error.hpp"

namespace bld::fetch {
namespace {

// No hint: a failed download keeps only the cause of each attempt.
Error libcurl_error(const std::string& cause) {
  return Error::failure(fmt::format("cannot load libcurl ({}); install the system's, libcurl4 on Debian", cause));
}

void* open_libcurl() {
  std::string cause;
  // The second is Debian's other flavour, with the same interface.
  for (const char* name : {"libcurl.so.4", "libcurl-gnutls.so.4"}) {
    if (void* library = ::dlopen(name, RTLD_LAZY)) return library;
    if (cause.empty()) cause = ::dlerror();
  }
  throw libcurl_error(cause);
}

Libcurl load_libcurl() {
  void* library = open_libcurl();
  const auto find = [&]<typename Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(::dlsym(library, name));
    if (function == nullptr) throw libcurl_error(fmt::format("it lacks {}", name));
  };
  Libcurl curl{};
  find(curl.easy_cleanup, "curl_easy_cleanup");
  find(curl.easy_getinfo, "curl_easy_getinfo");
  find(curl.easy_init, "curl_easy_init");
  find(curl.easy_perform, "curl_easy_perform");
  find(curl.easy_setopt, "curl_easy_setopt");
  find(curl.easy_strerror, "curl_easy_strerror");
  find(curl.free, "curl_free");
  find(curl.getdate, "curl_getdate");
  find(curl.slist_append, "curl_slist_append");
  find(curl.slist_free_all, "curl_slist_free_all");
  find(curl.url, "curl_url");
  find(curl.url_cleanup, "curl_url_cleanup");
  find(curl.url_get, "curl_url_get");
  find(curl.url_set, "curl_url_set");
  find(curl.version, "curl_version");
  decltype(&curl_global_init) start = nullptr;
  find(start, "curl_global_init");
  if (const CURLcode code = start(CURL_GLOBAL_DEFAULT); code != CURLE_OK) throw libcurl_error(curl.easy_strerror(code));
  return curl;
}

}  // namespace

const Libcurl& libcurl() {
  static const Libcurl loaded = load_libcurl();
  return loaded;
}

}  // namespace bld::fetch
