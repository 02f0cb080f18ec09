#include "io/position.h"

#include <fmt/core.h>

#include "io/error.h"
#include "io/formats/escape.h"
#include "io/text.h"

namespace flowjit::io {
namespace {

constexpr int64_t kVersion = 2;
constexpr const char* kDamaged = "the checkpoint holds a damaged position";

}  // namespace

PositionWriter::PositionWriter(std::string_view kind) { text(kind).number(kVersion); }

PositionWriter& PositionWriter::number(int64_t value) {
  bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  return *this;
}

PositionWriter& PositionWriter::text(std::string_view value) {
  number(static_cast<int64_t>(value.size()));
  bytes_ += value;
  return *this;
}

PositionReader::PositionReader(std::string_view bytes, std::string_view kind) : rest_(bytes) {
  if (const std::string saved = text(); saved != kind) {
    throw Error(fmt::format("the checkpoint was taken with {} where this run has {}",
                            printable(saved), kind));
  }
  version_ = number();
  if (version_ > kVersion) throw Error("the checkpoint is from a later release of flowjit");
}

std::string_view PositionReader::bytes(size_t size) {
  if (size > rest_.size()) throw Error(kDamaged);
  const std::string_view taken = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return taken;
}

int64_t PositionReader::number() { return static_cast<int64_t>(load_word(&bytes(8).front())); }

int64_t PositionReader::number(int64_t most) {
  const int64_t value = number();
  if (value < 0 || value > most) throw Error(kDamaged);
  return value;
}

std::string PositionReader::text() { return std::string(bytes(count())); }

}  // namespace flowjit::io
