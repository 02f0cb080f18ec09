#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "io/schemas/registry.h"

namespace flowjit::io::schemas {

// The schemas of a registry that messages have named. It asks on another thread, so that a run goes
// on with its clock, checkpoints and signals through an outage.
class Catalog {
 public:
  using Notes = std::function<void(std::string)>;

  struct Entry {
    std::unique_ptr<Schema> schema;
    std::string fault;  // If there is none: why, with the remedy.
    std::chrono::steady_clock::time_point expires = std::chrono::steady_clock::time_point::max();
  };

  Catalog(RegistryAddress address, Notes note)
      : registry_(std::move(address)), note_(std::move(note)) {}
  ~Catalog() { registry_.cancel(); }

  // Null if there is none that can be read. It throws if the registry does not answer.
  std::unique_ptr<Schema> latest(const std::string& subject) const;
  // Null while the registry has not answered. A schema lasts as long as the catalog, and the rest
  // until the next call. It throws if the registry refuses.
  const Entry* find(std::string_view frame);

 private:
  using Clock = std::chrono::steady_clock;

  void take_answer();

  Registry registry_;
  Notes note_;
  std::map<std::string, Entry, std::less<>> entries_;
  std::string asked_;
  Clock::time_point next_try_;
  bool is_out_ = false;
  std::future<std::optional<SchemaSource>> answer_;  // Its thread uses the registry.
};

}  // namespace flowjit::io::schemas
