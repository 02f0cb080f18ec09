#include "io/position.h"

#include <fmt/format.h>

#include "io/error.h"
#include "io/formats/escape.h"

namespace flowjit::io {
namespace {

constexpr int64_t kVersion = 3;

}  // namespace

PositionWriter::PositionWriter(std::string_view kind) { text(kind).number(kVersion); }

std::string_view kind_of_position(std::string_view position) {
  return ByteReader(position, [] { throw Error("the checkpoint holds a damaged position"); })
      .text();
}

PositionReader::PositionReader(std::string_view bytes, std::string_view kind)
    : ByteReader(bytes, [] { throw Error("the checkpoint holds a damaged position"); }) {
  if (const std::string saved = text(); saved != kind) {
    throw Error(fmt::format("the checkpoint was taken with {} where this run has {}",
                            printable(saved), kind));
  }
  version_ = number();
  if (version_ > kVersion) throw Error("the checkpoint is from a later release of flowjit");
}

}  // namespace flowjit::io
