#include "hosts/lsp/channel.h"

#include <fmt/format.h>
#include <poll.h>
#include <re2/re2.h>
#include <unistd.h>

#include <array>

#include "io/error.h"
#include "io/files/whole_file.h"

namespace flowjit::lsp {
namespace {

constexpr std::string_view kHeaderEnd = "\r\n\r\n";
constexpr size_t kMostHeaderBytes = 4096;
constexpr size_t kMostMessageBytes = size_t{256} << 20;

[[noreturn]] void refuse_input() {
  throw io::Error(
      "stdin does not hold a message of the Language Server Protocol, with a Content-Length of at "
      "most 256 MiB; have an editor start `flowjit lsp`");
}

}  // namespace

std::optional<std::string> Channel::receive() {
  static const RE2 length_line(R"((?im)^Content-Length: *(\d+)\r?$)");
  while (buffer_.find(kHeaderEnd) == std::string::npos) {
    if (buffer_.size() > kMostHeaderBytes) refuse_input();
    if (fill()) continue;
    if (!buffer_.empty()) refuse_input();
    return std::nullopt;
  }
  const size_t start = buffer_.find(kHeaderEnd) + kHeaderEnd.size();
  size_t length = 0;
  if (!RE2::PartialMatch(buffer_.substr(0, start), length_line, &length) ||
      length > kMostMessageBytes)
    refuse_input();
  while (buffer_.size() < start + length) {
    if (!fill()) return std::nullopt;
  }
  std::string message = buffer_.substr(start, length);
  buffer_.erase(0, start + length);
  return message;
}

bool Channel::has_more() const {
  pollfd input{STDIN_FILENO, POLLIN};
  return !buffer_.empty() || (::poll(&input, 1, 0) > 0 && (input.revents & POLLIN) != 0);
}

void Channel::send(std::string_view message) {
  io::write_stdout(fmt::format("Content-Length: {}{}{}", message.size(), kHeaderEnd, message));
}

bool Channel::fill() {
  std::array<char, 1 << 16> bytes;
  // An editor may hand over a descriptor that does not block.
  pollfd input{STDIN_FILENO, POLLIN};
  ::poll(&input, 1, -1);
  const ssize_t size = ::read(STDIN_FILENO, bytes.data(), bytes.size());
  if (size < 0 && errno != EINTR && errno != EAGAIN) io::throw_errno("read", "stdin");
  if (size > 0) buffer_.append(bytes.data(), size);
  return size != 0;
}

}  // namespace flowjit::lsp
