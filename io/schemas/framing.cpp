#include "io/schemas/framing.h"
#include "base/plain_text.h"

namespace flowjit::io::schemas {

std::optional<std::string_view> frame_of(std::string_view message) {
  const size_t size = message.starts_with('\0') ? 5 : message.starts_with('\1') ? 17 : 0;
  if (size == 0 || message.size() < size) return std::nullopt;
  return message.substr(0, size);
}

std::string frame_for(int32_t id) {
  std::string frame(1, '\0');
  for (int shift = 24; shift >= 0; shift -= 8) frame += static_cast<char>(id >> shift);
  return frame;
}

std::optional<uint32_t> id_in(std::string_view frame) {
  if (frame[0] != '\0') return std::nullopt;
  uint32_t id = 0;
  for (const char byte : frame) id = id << 8 | static_cast<uint8_t>(byte);
  return id;
}

std::string id_text(std::string_view frame) {
  const std::optional<uint32_t> id = id_in(frame);
  return id ? std::to_string(*id) : uuid_text(frame.substr(1));
}

}  // namespace flowjit::io::schemas
