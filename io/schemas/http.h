#pragma once

#include <atomic>
#include <string>

namespace flowjit::io::schemas {

// What is empty is not used.
struct HttpAccess {
  std::string user_info;  // USER:PASSWORD
  std::string token;
  std::string authorities;  // The paths of PEM files.
  std::string certificate;
  std::string key;
  std::string key_password;
};

struct HttpAnswer {
  long status = 0;   // 0 if none came.
  std::string body;  // Or why none came.
  bool is_tls_failure = false;
};

// A POST if there is a `body`. It follows no redirect, and ends early once `is_cancelled`. The
// first call loads libcurl, and throws if it cannot.
HttpAnswer http_request(const std::string& url, const std::string& body, const HttpAccess& access,
                        const std::atomic<bool>& is_cancelled);

}  // namespace flowjit::io::schemas
