#pragma once

#include <stdexcept>
#include <string>
#include <system_error>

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

struct UsageError : Error {
  explicit UsageError(const std::string& message) : Error(message, Kind::Usage) {}
};

// Whether this is a write to a pipe whose reader has gone.
inline bool is_closed_pipe(const std::exception& error) {
  const auto* ours = dynamic_cast<const Error*>(&error);
  const auto* system_error = dynamic_cast<const std::system_error*>(&error);
  return (ours != nullptr && ours->kind() == Error::Kind::ClosedPipe) ||
         (system_error != nullptr && system_error->code() == std::errc::broken_pipe);
}

}  // namespace flowjit::io
