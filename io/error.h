#pragma once

#include <stdexcept>
#include <string>

namespace flowjit::io {

// What sources and sinks throw. The text names the place, the cause and the remedy.
class Error : public std::runtime_error {
 public:
  enum class Kind {
    Failure,     // Bad data, or a file or broker that failed.
    Usage,       // A wrong option or address.
    ClosedPipe,  // Whoever read the output has gone. The host must ignore SIGPIPE.
  };

  explicit Error(const std::string& message, Kind kind = Kind::Failure)
      : std::runtime_error(message), kind_(kind) {}
  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

}  // namespace flowjit::io
