#pragma once

#include <functional>
#include <memory>
#include <string>
#include <thread>

struct event_base;
struct evhttp;
struct evhttp_request;

namespace flowjit::job {

// Serves /metrics over HTTP from a thread of its own, for as long as it lives.
class MetricsServer {
 public:
  // `address` is PORT or HOST:PORT. Port 0 takes a free one.
  MetricsServer(const std::string& address, std::function<std::string()> page);
  ~MetricsServer();

  const std::string& url() const { return url_; }

 private:
  static void answer(evhttp_request* request, void* server);

  std::function<std::string()> page_;
  std::string url_;
  std::unique_ptr<event_base, void (*)(event_base*)> events_;
  std::unique_ptr<evhttp, void (*)(evhttp*)> http_;
  std::jthread thread_;
};

}  // namespace flowjit::job
