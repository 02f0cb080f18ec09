#include "io/schemas/http.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include <memory>

#include "io/error.h"
#include "io/schemas/schema.h"

namespace flowjit::io::schemas {
namespace {

constexpr long kConnectSeconds = 3;
constexpr long kRequestSeconds = 15;
constexpr size_t kMostAnswerBytes = 2 * kMaxSchemaBytes;  // A schema in it is escaped.

// With TLS it would add milliseconds to the start of every run.
struct CurlLibrary {
  template <typename Function>
  Function* find(const char* name) const {
    void* const found = handle != nullptr ? dlsym(handle, name) : nullptr;
    if (found != nullptr) return reinterpret_cast<Function*>(found);
    throw Error(fmt::format("a schema registry needs libcurl (on Debian, the package libcurl4): {}",
                            dlerror()));
  }

  void* handle = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name.
#define FLOWJIT_FIND(name) decltype(&curl_##name) name = find<decltype(curl_##name)>("curl_" #name)
  FLOWJIT_FIND(global_init);
  FLOWJIT_FIND(easy_init);
  FLOWJIT_FIND(easy_setopt);
  FLOWJIT_FIND(easy_perform);
  FLOWJIT_FIND(easy_getinfo);
  FLOWJIT_FIND(easy_strerror);
  FLOWJIT_FIND(easy_cleanup);
  FLOWJIT_FIND(slist_append);
  FLOWJIT_FIND(slist_free_all);
#undef FLOWJIT_FIND
  CURLcode started = global_init(CURL_GLOBAL_DEFAULT);
};

size_t take_body(char* data, size_t /*one*/, size_t size, void* body) {
  auto& text = *static_cast<std::string*>(body);
  text.append(data, size);
  return text.size() <= kMostAnswerBytes ? size : 0;
}

int check_cancelled(void* is_cancelled, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return *static_cast<const std::atomic<bool>*>(is_cancelled) ? 1 : 0;
}

}  // namespace

HttpAnswer http_request(const std::string& url, const std::string& body, const HttpAccess& access,
                        const std::atomic<bool>& is_cancelled) {
  static const CurlLibrary curl;
  const std::unique_ptr<CURL, void (*)(CURL*)> request(curl.easy_init(), curl.easy_cleanup);
  if (!request || curl.started != CURLE_OK) throw Error("libcurl cannot start");
  const auto set = [&](CURLoption option, auto value) {
    curl.easy_setopt(request.get(), option, value);
  };
  const auto set_text = [&](CURLoption option, const std::string& value) {
    if (!value.empty()) set(option, value.c_str());
  };
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      curl.slist_append(nullptr, "Content-Type: application/vnd.schemaregistry.v1+json"),
      curl.slist_free_all);
  HttpAnswer answer;
  char reason[CURL_ERROR_SIZE] = "";
  set_text(CURLOPT_URL, url);
  set_text(CURLOPT_POSTFIELDS, body);
  set_text(CURLOPT_USERPWD, access.user_info);
  set_text(CURLOPT_XOAUTH2_BEARER, access.token);
  set_text(CURLOPT_CAINFO, access.authorities);
  set_text(CURLOPT_SSLCERT, access.certificate);
  set_text(CURLOPT_SSLKEY, access.key);
  // Without one, OpenSSL would ask on the terminal.
  set(CURLOPT_KEYPASSWD, access.key_password.c_str());
  set(CURLOPT_HTTPAUTH, access.token.empty() ? CURLAUTH_BASIC : CURLAUTH_BEARER);
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_USERAGENT, "flowjit");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  set(CURLOPT_TIMEOUT, kRequestSeconds);
  set(CURLOPT_ERRORBUFFER, &reason[0]);
  set(CURLOPT_WRITEFUNCTION, take_body);
  set(CURLOPT_WRITEDATA, &answer.body);
  set(CURLOPT_XFERINFOFUNCTION, check_cancelled);
  set(CURLOPT_XFERINFODATA, &is_cancelled);
  set(CURLOPT_NOPROGRESS, 0L);
  const CURLcode result = curl.easy_perform(request.get());
  if (answer.body.size() > kMostAnswerBytes) throw too_large();
  if (result != CURLE_OK) {
    return {.body = reason[0] != 0 ? reason : curl.easy_strerror(result),
            .is_tls_failure = result == CURLE_PEER_FAILED_VERIFICATION ||
                              result == CURLE_SSL_CERTPROBLEM ||
                              result == CURLE_SSL_CACERT_BADFILE ||
                              std::string_view(reason).find(" alert ") != std::string_view::npos};
  }
  curl.easy_getinfo(request.get(), CURLINFO_RESPONSE_CODE, &answer.status);
  return answer;
}

}  // namespace flowjit::io::schemas
