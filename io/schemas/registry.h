#pragma once

#include <atomic>
#include <chrono>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "io/error.h"
#include "io/schemas/http.h"
#include "io/schemas/schema.h"

namespace flowjit::io::schemas {

// Asking again later may help.
struct RegistryOutage : Error {
  using Error::Error;
};

struct RegistryAddress {
  std::vector<std::string> urls;  // Of one registry's servers, without passwords.
  HttpAccess access;
};

// A client of Confluent's schema registry. Each call waits for its answers. It throws
// RegistryOutage, BadSchema, or an Error if it is refused, and no text that leaves it holds a
// secret.
class Registry {
 public:
  // How long it may take to answer when a run starts.
  static constexpr std::chrono::seconds kPatience{5};

  explicit Registry(RegistryAddress address) : address_(std::move(address)) {}

  // "the schema registry at URL"
  std::string name() const;
  // From any thread: ends the call in hand, and all later ones, as an outage.
  void cancel() { is_cancelled_ = true; }

  // Each gives nothing if there is no such schema.
  std::optional<SchemaSource> find(std::string_view frame) const;
  std::optional<SchemaSource> latest(const std::string& subject) const;

  // These are of Avro schemas. One that the subject has keeps its id.
  int32_t add(const std::string& subject, std::string_view schema) const;
  std::optional<int32_t> id_of(const std::string& subject, std::string_view schema) const;
  bool is_compatible(const std::string& subject, std::string_view schema) const;

 private:
  struct Answer {
    long status = 0;
    std::string body;
    int64_t error_code = 0;
    std::string message;
  };

  Answer ask(const std::string& path, const std::string& body = "") const;
  Answer ask_server(const std::string& url, const std::string& body) const;
  [[noreturn]] void refused(const Answer& answer, std::string_view what) const;
  SchemaSource source_in(const Answer& answer) const;
  void add_references(std::string_view body, std::vector<std::string>& asked,
                      std::vector<Reference>& references) const;
  int32_t id_in(const Answer& answer) const;
  std::string without_secrets(std::string text) const;

  RegistryAddress address_;
  std::atomic<bool> is_cancelled_ = false;
};

// Repeats `request` through an outage, for as long as `patience`.
template <typename Request>
auto insist(std::chrono::milliseconds patience, Request request) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(500))) {
    try {
      return request();
    } catch (const RegistryOutage& outage) {
      if (std::chrono::steady_clock::now() < deadline) continue;
      throw Error(std::string(outage.what()) + "; check its URL, and that it is running");
    }
  }
}

}  // namespace flowjit::io::schemas
