#pragma once

#include <functional>
#include <memory>
#include <string>

struct mg_context;
struct mg_connection;

namespace flowjit::job {

// Serves /metrics over HTTP from threads of its own, for as long as it lives.
class MetricsServer {
 public:
  // `address` is PORT or HOST:PORT. Port 0 takes a free one.
  MetricsServer(const std::string& address, std::function<std::string()> page);

  const std::string& url() const { return url_; }

 private:
  static int answer(mg_connection* connection, void* server);

  std::function<std::string()> page_;
  std::string url_;
  std::unique_ptr<mg_context, void (*)(mg_context*)> context_;
};

}  // namespace flowjit::job
