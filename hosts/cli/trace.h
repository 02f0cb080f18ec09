#pragma once

#include <optional>
#include <string>

#include "embed/tools.h"
#include "io/job/library.h"

namespace flowjit::cli {

// Writes an interpreted instance's events to stderr.
class Trace {
 public:
  Trace(Instance& instance, std::optional<std::string> only_key);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  // Says so if there was nothing to show.
  void finish() const;

 private:
  void take(const embed::TraceEvent& event);

  std::optional<std::string> only_key_;
  // With a chosen key, a watermark is shown only if one of that key's events comes next.
  std::string held_line_;
  std::string other_key_;
  bool has_shown_ = false;
};

}  // namespace flowjit::cli
