#include "io/formats/message.h"

#include "base/value_text.h"

namespace flowjit::io {

void add_message(Chunk& chunk, const ReceivedMessage& message) {
  const auto add_cell = [&](std::string_view text) {
    return Cell(chunk.append(text).begin, text.size(), Cell::Quoted);
  };
  Message& out = chunk.messages.emplace_back();
  out.offset = message.offset;
  out.is_tombstone = !message.value;
  out.value = chunk.append(message.value.value_or(""));
  chunk.append("\n");
  auto& [key, time, partition, offset, deleted] = out.extras;
  char text[kMaxValueText];
  if (message.key) key = add_cell(*message.key);
  if (message.millis >= 0 && message.millis <= kMicros.times().last / 1000) {
    time = add_cell({text, write_time(text, message.millis * 1000, Zone())});
  }
  partition = add_cell({text, write_int(text, message.partition)});
  offset = add_cell({text, write_int(text, message.offset)});
  deleted = add_cell(out.is_tombstone ? "true" : "false");
}

}  // namespace flowjit::io
