#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace flowjit::lsp {

// Messages on stdin and stdout, each behind a header with its length.
class Channel {
 public:
  // Nothing at the end of input. Throws if what comes is not the protocol.
  std::optional<std::string> receive();
  bool has_more() const;
  static void send(std::string_view message);

 private:
  bool fill();

  std::string buffer_;
};

}  // namespace flowjit::lsp
