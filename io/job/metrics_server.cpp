#include "io/job/metrics_server.h"

#include <civetweb.h>
#include <fmt/core.h>

#include <array>

#include "base/value_text.h"
#include "io/error.h"

namespace flowjit::job {
namespace {

constexpr int kOk = 200;
constexpr int kNotFound = 404;

struct Address {
  std::string host;
  int64_t port = 0;
};

Address parse_address(const std::string& text) {
  const size_t colon = text.rfind(':');
  const std::string host = colon == std::string::npos ? "" : text.substr(0, colon);
  const auto port = parse_int(text.substr(colon + 1));
  if (!port || *port < 0 || *port > 65535 || host.find(',') != std::string::npos) {
    throw io::UsageError(
        fmt::format("--metrics takes PORT or HOST:PORT, such as 9464, and not \"{}\"", text));
  }
  return {host.empty() ? "127.0.0.1" : host, *port};
}

}  // namespace

MetricsServer::MetricsServer(const std::string& address, std::function<std::string()> page)
    : page_(std::move(page)), context_(nullptr, mg_stop) {
  const auto [host, port] = parse_address(address);
  const std::string listening = fmt::format("{}:{}", host, port);
  std::array<const char*, 7> settings{
      "listening_ports", listening.c_str(), "num_threads", "4", "request_timeout_ms", "3000"};
  mg_init_library(0);
  context_.reset(mg_start(nullptr, nullptr, settings.data()));
  if (!context_) {
    throw std::runtime_error(fmt::format(
        "cannot serve metrics at {}: the port is taken, or the host is not this one", listening));
  }
  mg_set_request_handler(context_.get(), "/", answer, this);
  mg_server_port bound{};
  mg_get_server_ports(context_.get(), 1, &bound);
  url_ = fmt::format("http://{}:{}/metrics", host, bound.port);
}

int MetricsServer::answer(mg_connection* connection, void* server) {
  const std::string_view path = mg_get_request_info(connection)->local_uri;
  if (path != "/metrics" && path != "/") {
    mg_send_http_error(connection, kNotFound, "Try /metrics");
    return kNotFound;
  }
  const std::string page = static_cast<MetricsServer*>(server)->page_();
  mg_send_http_ok(connection, "text/plain; version=0.0.4; charset=utf-8",
                  static_cast<long long>(page.size()));
  mg_write(connection, page.data(), page.size());
  return kOk;
}

}  // namespace flowjit::job
