#include "io/job/metrics_server.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/thread.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "base/value_text.h"
#include "io/error.h"

namespace flowjit::job {
namespace {

constexpr int kIdleSeconds = 3;
constexpr int kMostRequestBytes = 16 << 10;

struct Address {
  std::string host;
  int64_t port = 0;
};

Address parse_address(const std::string& text) {
  const size_t colon = text.rfind(':');
  const std::string host = colon == std::string::npos ? "" : text.substr(0, colon);
  const auto port = parse_int(text.substr(colon + 1));
  if (!port || *port < 0 || *port > 65535) {
    throw io::UsageError(
        fmt::format("--metrics takes PORT or HOST:PORT, such as 9464, and not \"{}\"", text));
  }
  return {host.empty() ? "127.0.0.1" : host, *port};
}

event_base* new_events() {
  event_set_log_callback([](int, const char*) {});  // It would print.
  evthread_use_pthreads();
  return event_base_new();
}

int port_of(evhttp_bound_socket* socket) {
  sockaddr_in6 address{};  // Its port is where that of a sockaddr_in is.
  socklen_t size = sizeof address;
  getsockname(evhttp_bound_socket_get_fd(socket), reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

}  // namespace

MetricsServer::MetricsServer(const std::string& address, std::function<std::string()> page)
    : page_(std::move(page)),
      events_(new_events(), event_base_free),
      http_(events_ ? evhttp_new(events_.get()) : nullptr, evhttp_free) {
  const auto [host, port] = parse_address(address);
  const std::string bare = host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
  evhttp_bound_socket* socket =
      http_ ? evhttp_bind_socket_with_handle(http_.get(), bare.c_str(), static_cast<uint16_t>(port))
            : nullptr;
  if (socket == nullptr) {
    throw std::runtime_error(
        fmt::format("cannot serve metrics at {}:{}: the port is taken, or the host is not this one",
                    host, port));
  }
  url_ = fmt::format("http://{}:{}/metrics", host, port_of(socket));
  evhttp_set_timeout(http_.get(), kIdleSeconds);
  evhttp_set_max_headers_size(http_.get(), kMostRequestBytes);
  evhttp_set_max_body_size(http_.get(), kMostRequestBytes);
  evhttp_set_gencb(http_.get(), answer, this);
  thread_ = std::jthread([this] { event_base_dispatch(events_.get()); });
}

// Unlike a break, an exit also counts if the loop has not started yet.
MetricsServer::~MetricsServer() { event_base_loopexit(events_.get(), nullptr); }

void MetricsServer::answer(evhttp_request* request, void* server) {
  const char* path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
  if (path == nullptr || (path != std::string_view("/metrics") && path != std::string_view("/"))) {
    evhttp_send_error(request, HTTP_NOTFOUND, "Try /metrics");
    return;
  }
  const std::string page = static_cast<MetricsServer*>(server)->page_();
  evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
                    "text/plain; version=0.0.4; charset=utf-8");
  if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD) {
    evbuffer_add(evhttp_request_get_output_buffer(request), page.data(), page.size());
  }
  evhttp_send_reply(request, HTTP_OK, "OK", nullptr);
}

}  // namespace flowjit::job
